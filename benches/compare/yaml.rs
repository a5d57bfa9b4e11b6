//! Reading YAML, beside libyaml's parser alone.

use std::path::Path;

use crate::measure::{command, driftlog, in_turns, megabytes, seconds, size, with_cpu};
use crate::table::{for_each_build, note, row};

/// Parses every YAML file below a folder with libyaml and builds nothing. Prints the processor time of the parsing.
const PARSE: &str = "
import pathlib, sys, time, yaml._yaml
texts: list[bytes] = [path.read_bytes() for path in pathlib.Path(sys.argv[1]).rglob('*.yaml')]
began: float = time.process_time()
for text in texts:
    try:
        yaml._yaml.CParser(text).raw_parse()
    except yaml.YAMLError:
        pass
print(time.process_time() - began)
";

/// `folder` is an unpacked must-gather, or another folder of YAML files.
pub fn run(work: &Path, folder: &Path) {
    let folder = folder.canonicalize().unwrap();
    let libyaml = || {
        let mut python = command("python3", work, "-c");
        let output = python.arg(PARSE).arg(&folder).stdout(std::process::Stdio::piped()).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().expect("python3 has PyYAML with libyaml")
    };
    for_each_build(|| {
        let read = || with_cpu(driftlog(work, "get namespaces -f").arg(&folder));
        let [wall, cpu, parsed] = in_turns([&mut || read().0, &mut || read().1, &mut || libyaml()]);
        let what = format!("Processor time for a folder of {}", megabytes(size(&folder)));
        row(&what, seconds, cpu, ("libyaml", parsed), 1.5);
        note("Cores in use meanwhile", format!("{:.1}", cpu / wall));
    });
}
