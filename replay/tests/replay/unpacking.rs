//! Folders, archives and compressed files are unpacked, and damage to them is reported.

use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::packing::{Files, gzip, tar, xz, zip, zstd};
use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures, globs, read_error};

const EVENTS: [&str; 2] = ["09:00 Added Node n1 1", "09:00 Added Node n2 2"];

fn must_gather() -> Files {
    let files = [
        ("mg/cluster-scoped-resources/core/nodes/n1.yaml", "<Node n1 1>"),
        ("mg/timestamp", "2026-03-02 09:00:00 +0000 UTC"),
        ("mg/cluster-scoped-resources/core/nodes/n2.yaml", "<Node n2 2>"),
    ];
    files.map(|(path, template)| (path.into(), expand(template).into())).into()
}

fn with_file(mut files: Files, name: &str, content: Vec<u8>) -> Files {
    files.push((name.into(), content));
    files
}

#[test]
fn every_packing_format_is_recognised_by_its_content() {
    let tarred = tar(&must_gather());
    let lines = ["<09:00 ADDED Node n1 1>\n", "<09:00 ADDED Node n2 2>\n"].map(expand);
    let stream = lines.concat().into_bytes();
    let from_windows = must_gather().into_iter().map(|(path, content)| (path.replace('/', "\\"), content)).collect();
    let forms = [
        ("tar.gz", gzip(&tarred)),
        ("tar.xz", xz(&tarred)),
        ("tar.zst", zstd(&tarred)),
        ("zip", zip(&must_gather())),
        ("zip from Windows", zip(&from_windows)),
        ("zip.gz", gzip(&zip(&must_gather()))),
        ("tar.gz in zip", zip(&with_file(Vec::new(), "case 1/attachment", gzip(&tarred)))),
        ("tree that holds its own archive", tar(&with_file(must_gather(), "mg/dump.tar.gz", gzip(&tarred)))),
        ("tar", tarred),
        ("gz", gzip(&stream)),
        ("zst", zstd(&stream)),
        ("xz", xz(&stream)),
        ("joined gz", lines.each_ref().map(|line| gzip(line.as_bytes())).concat()),
        ("joined zst", lines.each_ref().map(|line| zstd(line.as_bytes())).concat()),
    ];
    for (form, content) in forms {
        let folder = Folder::new();
        let replayed = Replayed::of(captures([folder.write("capture (1) é.txt", content)])).unwrap();
        assert_eq!(replayed.events, EVENTS, "{form}");
        assert_eq!(replayed.problems(&folder), [""; 0], "{form}");
        assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1, "{form} was extracted");
    }
}

#[test]
fn files_that_are_parsed_on_several_threads_are_reported_in_their_order() {
    let file = |number: usize| {
        let padding = "# A long file takes longer than those after it.\n".repeat(number % 7 * 300);
        let object = format!("apiVersion: v1\nkind: Node\nmetadata:\n  name: n{number}\n");
        let content = if number.is_multiple_of(40) { format!("{object}spec: [\n") } else { object + &padding };
        (format!("mg/cluster-scoped-resources/core/nodes/{number:03}.yaml"), content.into_bytes())
    };
    let folder = Folder::new();
    let replayed = Replayed::of(captures([folder.write("mg.tar", tar(&(0..200).map(file).collect()))])).unwrap();
    assert_eq!(replayed.events.len(), 195);
    let problems = replayed.problems(&folder);
    assert_eq!(problems.len(), 5, "{problems:?}");
    for (problem, number) in problems.iter().zip((0..200).step_by(40)) {
        assert!(problem.contains(&format!("/{number:03}.yaml")), "{problems:?}");
    }
}

#[test]
fn include_looks_inside_an_archive_with_any_of_its_extensions() {
    for name in ["dir/mg.tar.xz", "dir/mg.txz"] {
        let folder = Folder::new();
        folder.write(name, xz(&tar(&must_gather())));
        let mut captures = captures([folder.path("dir")]);
        captures.options.include = globs("n1.yaml");
        assert_eq!(Replayed::of(captures).unwrap().events, EVENTS[..1], "{name}");
    }
}

#[test]
fn a_truncated_archive_is_reported_and_deletes_nothing() {
    // The last file's header starts at 2048.
    for length in [2048, 2100, 2560, 2600] {
        let folder = Folder::new();
        let replayed = Replayed::of(captures([folder.write("mg.tar", &tar(&must_gather())[..length])])).unwrap();
        assert_eq!(replayed.events, EVENTS[..1], "{length}");
        assert_eq!(replayed.covers, [""; 0], "{length}");
        let problems = replayed.problems(&folder);
        assert!(problems.iter().any(|problem| problem.starts_with("mg.tar: cannot be read to its end")), "{length}");
    }
}

#[test]
fn a_wrong_checksum_is_reported() {
    let folder = Folder::new();
    let mut packed = gzip(&tar(&must_gather()));
    *packed.iter_mut().nth_back(5).unwrap() ^= 1;
    let problems = Replayed::of(captures([folder.write("mg.tgz", packed)])).unwrap().problems(&folder);
    assert!(
        matches!(&problems[..], [only] if only.starts_with("mg.tgz: ") && only.contains("checksum")),
        "{problems:?}"
    );
}

#[test]
fn links_are_not_followed() {
    let folder = Folder::new();
    let outside = folder.write("outside/node.json", expand("<Node outside 3>"));
    for (path, content) in must_gather() {
        folder.write(&path, content);
    }
    symlink(&outside, folder.path("mg/file.json")).unwrap();
    symlink(folder.path("outside"), folder.path("mg/folder")).unwrap();

    let mut tarred = tar::Builder::new(Vec::new());
    for (name, kind) in [("soft.json", tar::EntryType::Symlink), ("hard.json", tar::EntryType::Link)] {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(0);
        tarred.append_link(&mut header, name, &outside).unwrap();
    }
    folder.write("mg/links.tar", tarred.into_inner().unwrap());
    let mut zipped = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zipped.add_symlink("soft.json", outside.to_str().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
    folder.write("mg/links.zip", zipped.finish().unwrap().into_inner());

    let replayed = Replayed::of(captures([folder.path("mg")])).unwrap();
    assert_eq!(replayed.events, EVENTS);
    assert_eq!(replayed.summary().skipped["links and special files"].count, 5);
}

#[test]
fn progress_adds_up_to_the_size() {
    let folder = Folder::new();
    let read = Arc::new(AtomicU64::new(0));
    folder.write("dir/pods/a/logs/current.log", "skipped");
    folder.write("dir/picture.png", vec![0; 100_000]);
    let mut captures = captures([folder.write("mg.tgz", gzip(&tar(&must_gather()))), folder.path("dir")]);
    let counter = read.clone();
    let size = captures.size();
    captures.options.progress = Arc::new(move |bytes| _ = counter.fetch_add(bytes, Ordering::Relaxed));
    Replayed::of(captures).unwrap();
    assert_eq!(read.load(Ordering::Relaxed), size);
}

#[test]
fn the_error_names_a_source_that_cannot_be_opened() {
    let folder = Folder::new();
    assert_eq!(read_error(&folder, captures([folder.path("absent")])), "cannot read absent");
    let message = read_error(&folder, captures([folder.write("mg.bz2", b"BZh91AY&SY")]));
    assert!(message.ends_with("mg.bz2: bzip2, 7z and rar are not supported; unpack it first"), "{message}");
}
