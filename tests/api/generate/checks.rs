//! For each kind of public item, the code that compiles only while the item is as it was.

use rustdoc_types::{
    Attribute, Enum, Function, Generics, Id, Impl, Item, ItemEnum, Struct, StructKind, Trait, Type, VariantKind,
};

use crate::syntax::{Syntax, join};

/// Traits that users cannot name on stable Rust, or that say nothing about how a type can be used.
const UNCHECKED_TRAITS: [&str; 6] =
    ["Drop", "Freeze", "RefUnwindSafe", "StructuralPartialEq", "UnsafeUnpin", "UnwindSafe"];

pub fn of_item(syntax: &Syntax, path: &str, item: &Item) -> Vec<String> {
    let mut checks = vec![format!("use {path};")];
    match &item.inner {
        ItemEnum::Use(_) => {}
        ItemEnum::Function(function) => checks.push(of_function(syntax, path, None, function)),
        ItemEnum::Constant { type_, .. } => checks.push(of_constant(syntax, path, type_)),
        ItemEnum::Trait(declared) => checks.extend(of_trait(syntax, path, declared)),
        ItemEnum::TypeAlias(alias) => {
            let parameters = syntax.parameters(&alias.generics.params);
            let aliased = syntax.of_type(&alias.type_);
            let name = with_parameters(path, &alias.generics);
            checks.push(format!("fn alias<{parameters}>(it: *mut {name}) -> *mut ({aliased}) {{ it }}"));
        }
        ItemEnum::Struct(declared) => {
            checks.push(of_struct(syntax, path, item, declared));
            if matches!(&declared.kind, StructKind::Tuple(fields) if fields.iter().all(Option::is_some)) {
                // A type alias would pass the other checks, and cannot be called as a constructor.
                checks.push(format!("let _ = {path};"));
            }
            checks.extend(of_impls(syntax, &declared.impls));
        }
        ItemEnum::Enum(declared) => {
            // A type alias would pass the other checks, and variants cannot be imported through one.
            checks.push(format!("use {path}::*;"));
            checks.push(of_enum(syntax, path, item, declared));
            checks.extend(of_impls(syntax, &declared.impls));
        }
        _ => panic!("cannot check {path}, which is a {:?}", item.inner.item_kind()),
    }
    checks
}

fn with_parameters(path: &str, generics: &Generics) -> String {
    format!("{path}<{}>", join(generics.params.iter().map(|parameter| parameter.name.clone()), ", "))
}

fn of_constant(syntax: &Syntax, path: &str, written: &Type) -> String {
    format!("const VALUE: {} = {path};", syntax.of_type(written))
}

/// A function with the released signature, which passes its arguments on.
fn of_function(syntax: &Syntax, path: &str, outer: Option<&Generics>, function: &Function) -> String {
    // A method's result borrows from `self` unless it says otherwise. A plain function has to name that lifetime.
    let borrows_self = matches!(
        function.sig.inputs.first(),
        Some((name, Type::BorrowedRef { lifetime: None, .. })) if name == "self"
    );
    let of_self = Syntax { elided: if borrows_self { "'this" } else { "'_" }, ..syntax.clone() };
    let inputs = function.sig.inputs.iter().enumerate().map(|(index, (_, written))| {
        let syntax = if index == 0 { &of_self } else { syntax };
        format!("a{index}: {}", syntax.of_type(written))
    });

    let generics = || outer.into_iter().chain([&function.generics]);
    let predicates: Vec<_> = generics().flat_map(|generics| generics.where_predicates.clone()).collect();
    format!(
        "{constness}{asyncness}fn call<{this}{parameters}>({inputs}){output}{bounds} {{ {path}({passed}){awaited} }}",
        constness = if function.header.is_const { "const " } else { "" },
        asyncness = if function.header.is_async { "async " } else { "" },
        this = if borrows_self { "'this, " } else { "" },
        parameters = syntax.parameters(generics().flat_map(|generics| &generics.params)),
        inputs = join(inputs, ", "),
        output = output(&of_self, function),
        bounds = syntax.where_clause(&predicates),
        passed = join((0..function.sig.inputs.len()).map(|index| format!("a{index}")), ", "),
        awaited = if function.header.is_async { ".await" } else { "" },
    )
}

fn output(syntax: &Syntax, function: &Function) -> String {
    function.sig.output.as_ref().map(|written| format!(" -> {}", syntax.of_type(written))).unwrap_or_default()
}

/// A pattern that binds each public field, and a statement for each that fixes its type.
///
/// The pattern has `..` only where users had to write it, so that adding a field to any other type fails.
fn destructure(syntax: &Syntax, path: &str, item: &Item, fields: &[Id], has_private_fields: bool) -> String {
    let mut pattern = Vec::new();
    let mut statements = String::new();
    for (index, field) in fields.iter().map(|id| &syntax.krate.index[id]).enumerate() {
        let ItemEnum::StructField(written) = &field.inner else { panic!("{path} has a member that is not a field") };
        pattern.push(format!("{}: f{index}", raw_name(field)));
        // A raw pointer, unlike a reference, is not coerced through `Deref`.
        statements += &format!("let _: *const ({}) = &raw const *f{index}; ", syntax.of_type(written));
    }
    if has_private_fields || item.attrs.contains(&Attribute::NonExhaustive) {
        pattern.push("..".into());
    }
    format!("{path} {{ {} }} => {{ {statements}}}", pattern.join(", "))
}

/// The fields of a tuple have numbers as names, and others may be keywords.
fn raw_name(item: &Item) -> String {
    let name = item.name.clone().expect("a member has a name");
    if ["type", "ref", "match"].contains(&name.as_str()) { format!("r#{name}") } else { name }
}

fn of_struct(syntax: &Syntax, path: &str, item: &Item, declared: &Struct) -> String {
    let arm = match &declared.kind {
        StructKind::Unit => destructure(syntax, path, item, &[], false),
        StructKind::Tuple(fields) => of_tuple(syntax, path, item, fields),
        StructKind::Plain { fields, has_stripped_fields } => {
            destructure(syntax, path, item, fields, *has_stripped_fields)
        }
    };
    matcher(syntax, path, &declared.generics, &arm)
}

fn of_tuple(syntax: &Syntax, path: &str, item: &Item, fields: &[Option<Id>]) -> String {
    let public: Vec<Id> = fields.iter().flatten().copied().collect();
    destructure(syntax, path, item, &public, public.len() < fields.len())
}

fn of_enum(syntax: &Syntax, path: &str, item: &Item, declared: &Enum) -> String {
    let mut arms = Vec::new();
    for member in declared.variants.iter().map(|id| &syntax.krate.index[id]) {
        let ItemEnum::Variant(variant) = &member.inner else { panic!("{path} has a member that is not a variant") };
        let path = format!("{path}::{}", raw_name(member));
        arms.push(match &variant.kind {
            VariantKind::Plain => format!("{path} => {{}}"),
            VariantKind::Tuple(fields) => of_tuple(syntax, &path, member, fields),
            VariantKind::Struct { fields, has_stripped_fields } => {
                destructure(syntax, &path, member, fields, *has_stripped_fields)
            }
        });
    }
    if declared.has_stripped_variants || item.attrs.contains(&Attribute::NonExhaustive) {
        arms.push("_ => {}".into());
    }
    matcher(syntax, path, &declared.generics, &arms.join(" "))
}

fn matcher(syntax: &Syntax, path: &str, generics: &Generics, arms: &str) -> String {
    let parameters = syntax.parameters(&generics.params);
    format!("fn members<{parameters}>(it: &{}) {{ match it {{ {arms} }} }}", with_parameters(path, generics))
}

fn of_impls(syntax: &Syntax, impls: &[Id]) -> Vec<String> {
    let mut checks = Vec::new();
    for id in impls {
        let ItemEnum::Impl(block) = &syntax.krate.index[id].inner else { continue };
        if block.blanket_impl.is_some() || block.is_negative {
            continue;
        }
        let syntax = Syntax { self_type: syntax.of_type(&block.for_), ..syntax.clone() };
        match &block.trait_ {
            Some(_) => checks.extend(of_trait_impl(&syntax, block)),
            None => checks.extend(block.items.iter().map(|id| of_member(&syntax, block, &syntax.krate.index[id]))),
        }
    }
    checks
}

fn of_member(syntax: &Syntax, block: &Impl, member: &Item) -> String {
    let path = format!("<{}>::{}", syntax.self_type, raw_name(member));
    match &member.inner {
        ItemEnum::Function(function) => of_function(syntax, &path, Some(&block.generics), function),
        ItemEnum::AssocConst { type_, .. } => of_constant(syntax, &path, type_),
        _ => panic!("cannot check {path}"),
    }
}

fn of_trait_impl(syntax: &Syntax, block: &Impl) -> Option<String> {
    let implemented = block.trait_.as_ref()?;
    if UNCHECKED_TRAITS.contains(&syntax.krate.paths[&implemented.id].path.last()?.as_str()) {
        return None;
    }
    let syntax = Syntax { elided: "'static", ..syntax.clone() };
    let bound = syntax.path(implemented);
    let implementor = syntax.of_type(&block.for_);
    let associated = block.items.iter().map(|id| &syntax.krate.index[id]).filter_map(|member| match &member.inner {
        ItemEnum::AssocType { type_: Some(written), .. } => Some(format!(
            "let _ = |it: *mut <{implementor} as {bound}>::{}| -> *mut ({}) {{ it }}; ",
            raw_name(member),
            syntax.of_type(written)
        )),
        _ => None,
    });
    let associated = String::from_iter(associated);

    let parameters = syntax.parameters(&block.generics.params);
    let bounds = syntax.where_clause(&block.generics.where_predicates);
    let types = block.generics.params.iter().filter(|parameter| !parameter.name.starts_with('\''));
    let types = String::from_iter(types.map(|parameter| format!("{}, ", parameter.name)));
    Some(format!(
        "fn is<{parameters}It: {bound}>(){bounds} {{}} \
         fn implements<{parameters}>(){bounds} {{ is::<{types}{implementor}>(); {associated}}}"
    ))
}

/// One implementation with only the required methods, and one with all of them.
fn of_trait(syntax: &Syntax, path: &str, declared: &Trait) -> Vec<String> {
    let method = |id: &Id, has_defaults: bool| {
        let member = &syntax.krate.index[id];
        let ItemEnum::Function(function) = &member.inner else { panic!("{path} has a member that is not a method") };
        let inputs = function.sig.inputs.iter().map(|(name, written)| {
            format!("{}: {}", if name == "self" { "self" } else { "_" }, syntax.of_type(written))
        });
        let parameters = syntax.parameters(&function.generics.params);
        let signature =
            format!("{}<{parameters}>({}){}", raw_name(member), join(inputs, ", "), output(syntax, function));
        (has_defaults || !function.has_body).then(|| format!("fn {signature} {{ loop {{}} }}"))
    };

    let implementation = |has_defaults| {
        let methods = join(declared.items.iter().filter_map(|id| method(id, has_defaults)), " ");
        format!("struct Own; impl {path} for Own {{ {methods} }}")
    };
    let mut checks = vec![implementation(false), implementation(true)];
    if declared.is_dyn_compatible {
        checks.push(format!("fn as_object(_: &dyn {path}) {{}}"));
    }
    checks
}
