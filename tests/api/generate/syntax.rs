//! Writes rustdoc's description of a type or a bound as Rust.

use rustdoc_types::{
    AssocItemConstraintKind, Crate, GenericArg, GenericArgs, GenericBound, GenericParamDef, GenericParamDefKind, Path,
    PreciseCapturingArg, Term, TraitBoundModifier, Type, WherePredicate,
};

use crate::paths::PublicPaths;

#[derive(Clone)]
pub struct Syntax<'a> {
    pub krate: &'a Crate,
    pub paths: &'a PublicPaths,
    /// What to write for `Self`.
    pub self_type: String,
    /// What to write for a lifetime that was left out.
    pub elided: &'static str,
}

pub fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}

impl<'a> Syntax<'a> {
    pub fn new(krate: &'a Crate, paths: &'a PublicPaths) -> Syntax<'a> {
        Syntax { krate, paths, self_type: "Self".into(), elided: "'_" }
    }

    /// The path without its arguments.
    pub fn name(&self, path: &Path) -> String {
        let definition = &self.krate.paths[&path.id].path;
        self.paths.resolve(definition).unwrap_or_else(|| panic!("{} has no public path", definition.join("::")))
    }

    pub fn path(&self, path: &Path) -> String {
        format!("{}{}", self.name(path), path.args.as_deref().map(|args| self.arguments(args)).unwrap_or_default())
    }

    pub fn of_type(&self, written: &Type) -> String {
        match written {
            Type::ResolvedPath(path) => self.path(path),
            Type::Generic(name) if name == "Self" => self.self_type.clone(),
            Type::Generic(name) | Type::Primitive(name) => name.clone(),
            Type::Tuple(members) => format!("({})", join(members.iter().map(|it| self.of_type(it) + ","), " ")),
            Type::Slice(item) => format!("[{}]", self.of_type(item)),
            Type::Array { type_, len } => format!("[{}; {len}]", self.of_type(type_)),
            Type::ImplTrait(bounds) => format!("impl {}", self.bounds(bounds)),
            Type::DynTrait(object) => {
                let traits = object.traits.iter().map(|bound| self.path(&bound.trait_));
                format!("dyn {}", join(traits.chain(object.lifetime.clone()), " + "))
            }
            Type::BorrowedRef { lifetime, is_mutable, type_ } => {
                let lifetime = self.lifetime(lifetime.as_deref().unwrap_or("'_"));
                format!("&{lifetime} {}({})", if *is_mutable { "mut " } else { "" }, self.of_type(type_))
            }
            Type::FunctionPointer(pointer) => {
                let inputs = pointer.sig.inputs.iter().map(|(_, input)| input);
                format!("fn{}", self.call_signature(inputs, pointer.sig.output.as_ref()))
            }
            other => panic!("cannot write the type {other:?}"),
        }
    }

    fn lifetime(&self, name: &str) -> String {
        if name == "'_" { self.elided.into() } else { name.into() }
    }

    /// As in `Fn(A) -> B`, where the lifetimes that are left out belong to each call.
    fn call_signature<'t>(&self, inputs: impl Iterator<Item = &'t Type>, output: Option<&Type>) -> String {
        let inner = Syntax { elided: "'_", ..self.clone() };
        let output = output.map(|output| format!(" -> {}", inner.of_type(output))).unwrap_or_default();
        format!("({}){output}", join(inputs.map(|input| inner.of_type(input)), ", "))
    }

    fn arguments(&self, arguments: &GenericArgs) -> String {
        match arguments {
            GenericArgs::Parenthesized { inputs, output } => self.call_signature(inputs.iter(), output.as_ref()),
            GenericArgs::AngleBracketed { args, constraints } => {
                let args = args.iter().map(|argument| match argument {
                    GenericArg::Lifetime(name) => self.lifetime(name),
                    GenericArg::Type(written) => self.of_type(written),
                    other => panic!("cannot write the argument {other:?}"),
                });
                let constraints = constraints.iter().map(|constraint| match &constraint.binding {
                    AssocItemConstraintKind::Equality(Term::Type(written)) => {
                        format!("{} = {}", constraint.name, self.of_type(written))
                    }
                    other => panic!("cannot write the constraint {other:?}"),
                });
                format!("<{}>", join(args.chain(constraints), ", "))
            }
            other => panic!("cannot write the arguments {other:?}"),
        }
    }

    pub fn bounds(&self, bounds: &[GenericBound]) -> String {
        let bounds = bounds.iter().map(|bound| match bound {
            GenericBound::TraitBound { trait_, modifier: TraitBoundModifier::Maybe, .. } => {
                format!("?{}", self.path(trait_))
            }
            GenericBound::TraitBound { trait_, .. } => self.path(trait_),
            GenericBound::Outlives(name) => self.lifetime(name),
            GenericBound::Use(captured) => {
                let captured = captured.iter().map(|argument| match argument {
                    PreciseCapturingArg::Lifetime(name) | PreciseCapturingArg::Param(name) => self.lifetime(name),
                });
                format!("use<{}>", join(captured, ", "))
            }
        });
        join(bounds, " + ")
    }

    /// The declarations of generic parameters, lifetimes first. One that stands for an `impl Trait` is left out.
    pub fn parameters<'p>(&self, parameters: impl IntoIterator<Item = &'p GenericParamDef>) -> String {
        let declarations = parameters.into_iter().filter_map(|GenericParamDef { name, kind }| match kind {
            GenericParamDefKind::Lifetime { outlives } => Some(format!("{name}: {}, ", outlives.join(" + "))),
            GenericParamDefKind::Type { is_synthetic: true, .. } => None,
            GenericParamDefKind::Type { bounds, .. } => Some(format!("{name}: {}, ", self.bounds(bounds))),
            GenericParamDefKind::Const { type_, .. } => Some(format!("const {name}: {}, ", self.of_type(type_))),
        });
        let mut declarations: Vec<String> = declarations.collect();
        declarations.sort_by_key(|declaration| !declaration.starts_with('\''));
        declarations.concat()
    }

    pub fn where_clause(&self, predicates: &[WherePredicate]) -> String {
        let predicates = predicates.iter().map(|predicate| match predicate {
            WherePredicate::BoundPredicate { type_, bounds, .. } => {
                format!("{}: {}", self.of_type(type_), self.bounds(bounds))
            }
            other => panic!("cannot write the predicate {other:?}"),
        });
        let predicates = join(predicates, ", ");
        if predicates.is_empty() { predicates } else { format!(" where {predicates}") }
    }
}
