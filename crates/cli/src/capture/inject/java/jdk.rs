//! Finding the JDK that a tool belongs to, and whether Flight Recorder can be turned on in it.

use std::path::{Path, PathBuf};

/// Older ones print a notice that cannot be turned off, or refuse to start with our options.
const OLDEST_VERSION: u32 = 17;

pub struct Jdk {
    pub home: PathBuf,
    pub can_record: bool,
}

impl Jdk {
    /// Gives `None` if `tool` is not, and does not link to, a file in the `bin` folder of a JDK.
    pub fn of_tool(tool: &Path) -> Option<Self> {
        let tool = tool.canonicalize().ok()?;
        // In JDK 8, `java` is in `jre/bin`.
        let mut homes = tool.ancestors().skip(2).take(2);
        homes.find_map(|home| {
            let release = std::fs::read_to_string(home.join("release")).ok()?;
            Some(Self {
                home: home.into(),
                can_record: can_record(&release)?,
            })
        })
    }
}

/// `release` is the file in which a JDK describes itself. Gives `None` if it is some other file.
fn can_record(release: &str) -> Option<bool> {
    let value = |key| release.lines().find_map(|line| line.strip_prefix(key));
    let version = value("JAVA_VERSION=\"")?
        .split(|it: char| !it.is_ascii_digit())
        .next()?;
    let has_module =
        value("MODULES=\"").is_some_and(|all| all.split([' ', '"']).any(|it| it == "jdk.jfr"));
    let is_hotspot = !release.to_lowercase().contains("openj9");
    Some(has_module && is_hotspot && version.parse::<u32>().ok()? >= OLDEST_VERSION)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_recent_hotspot_with_the_module_can_record() {
        let release = |version, modules| {
            super::can_record(&format!(
                "JAVA_VERSION=\"{version}\"\nMODULES=\"{modules}\"\n"
            ))
        };
        assert_eq!(release("17.0.15", "java.base jdk.jfr"), Some(true));
        assert_eq!(release("25", "java.base jdk.management.jfr"), Some(false));
        assert_eq!(release("1.8.0_402", "jdk.jfr"), Some(false));
        assert_eq!(super::can_record("ID=debian"), None);
    }
}
