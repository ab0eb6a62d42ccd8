//! Source lines and inlined functions for sampled code. They come from whichever file has a module's build id, so
//! a program that has been built again gives none, and never wrong ones.

use addr2line::Loader;
use std::collections::HashMap;
use std::path::PathBuf;
use timevar_profile::{Code, CodeBuilder, Location, Module, Profile, Run};
use timevar_stacks::{files, readable_name};

/// What is inlined from these is shown as the line that calls it, since a user cannot change it.
const STANDARD_LIBRARIES: [&str; 5] = [
    "/rustc/",
    "/rustlib/",
    "/usr/include/",
    "/include/c++/",
    "/lib/gcc/",
];

pub struct Lines {
    /// The files that the user has named, by build id.
    named_files: HashMap<String, Vec<PathBuf>>,
    loaders: HashMap<String, Option<Loader>>,
}

impl Lines {
    /// `places` are files, or folders of them, to try before the usual ones.
    pub fn new(places: &[PathBuf]) -> Self {
        let mut named_files = HashMap::<_, Vec<_>>::new();
        for file in places.iter().flat_map(walkdir::WalkDir::new).flatten() {
            if let Some(id) = files::build_id_of(file.path()) {
                named_files.entry(id).or_default().push(file.into_path());
            }
        }
        Self {
            named_files,
            loaders: HashMap::new(),
        }
    }

    pub fn add_to(&mut self, profile: Profile) -> Profile {
        let with_lines = |run: &Run| Run {
            code: run.code.as_ref().map(|code| self.expand(code).into()),
            ..run.clone()
        };
        match profile.has_code() {
            true => Profile::from_iter(profile.runs().iter().map(with_lines)),
            false => profile,
        }
    }

    fn expand(&mut self, code: &Code) -> Code {
        let (mut expanded, mut frames) = (CodeBuilder::with_modules_of(code), HashMap::new());
        for (stack, samples) in code.stacks() {
            for &location in &stack {
                frames.entry(location).or_insert_with(|| {
                    self.frames_at(location, code.modules())
                        .unwrap_or_else(|| vec![location.clone()])
                });
            }
            expanded.add(
                &Vec::from_iter(stack.iter().flat_map(|it| &frames[it])),
                samples,
            );
        }
        expanded.code.lost += code.lost;
        expanded.code
    }

    /// The function at `location`, and those that are inlined there, outermost first.
    fn frames_at(&mut self, location: &Location, modules: &[Module]) -> Option<Vec<Location>> {
        let (module, address) = location.address?;
        let module = &modules[module as usize];
        let loader = self
            .loaders
            .entry(module.build_id.clone())
            .or_insert_with(|| {
                let named = self
                    .named_files
                    .get(&module.build_id)
                    .map_or(&[][..], Vec::as_slice);
                let path = [".debug_info", ".symtab"]
                    .into_iter()
                    .find_map(|it| files::with_section(module, it, named));
                Loader::new(path?).ok()
            });
        let (loader, mut frames) = (loader.as_ref()?, Vec::new());
        let mut found = loader.find_frames(address).ok()?;
        while let Some(frame) = found.next().ok()? {
            let name = frame
                .function
                .and_then(|it| Some(readable_name(&it.raw_name().ok()?)));
            let line = frame
                .location
                .and_then(|it| Some((it.file?.into(), it.line?)));
            frames.push(Location {
                line,
                ..Location::named(name.as_deref().unwrap_or(&location.name))
            });
        }
        let mut outermost = frames
            .pop()
            .unwrap_or_else(|| Location::named(&location.name));
        // The symbol has the fuller name, unless the process could find none.
        if !location.name.starts_with("(unknown") {
            outermost.name = location.name.clone();
        } else if outermost.name == location.name {
            let symbol = loader.find_symbol(address).map(readable_name);
            outermost.name = symbol.map_or(outermost.name, Into::into);
        }
        frames.retain(|it| {
            !it.line
                .as_ref()
                .is_some_and(|(file, _)| STANDARD_LIBRARIES.iter().any(|it| file.contains(it)))
        });
        Some(
            [outermost]
                .into_iter()
                .chain(frames.into_iter().rev())
                .collect(),
        )
    }
}
