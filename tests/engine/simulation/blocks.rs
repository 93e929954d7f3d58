//! A random stack: its blocks, the edits that are made to them, and the files that declare them.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

/// The name of the one resource inside a nested stack.
const INNER_NAME: &str = "it";

/// A resource block. `parent`, `link`, `after` and `named_after` are the numbers of earlier blocks.
#[derive(Clone, Debug)]
pub(super) struct Block {
    /// Never changes. The object carries it in `tags.block`.
    pub number: u32,
    pub label: String,
    type_name: &'static str,
    /// With none, the cloud can find the object only by its token, and a `minted` one not at all.
    pub name: Option<u32>,
    /// Each team gives out the same ids.
    team: Option<u8>,
    flavor: u8,
    size: u8,
    /// Cannot be read back.
    pin: u8,
    parent: Option<u32>,
    link: Option<u32>,
    /// `link` goes through a lookup by name, where the other block has one.
    looks_up_link: bool,
    after: Option<u32>,
    /// Its name holds the serial number of this block's object.
    named_after: Option<u32>,
    keys: Keys,
    /// The resource is in a stack of its own, which has the block's label, `forEach` and `when`.
    is_nested: bool,
    is_on: bool,
    pub create_first: bool,
    pub protected: bool,
    pub retain: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Keys {
    None,
    /// One bit for each of `a`, `b` and `c`.
    Fixed(u8),
    /// One key, which is this block's id.
    IdOf(u32),
}

#[derive(Clone, Default)]
pub(super) struct Blocks {
    pub all: Vec<Block>,
    /// The numbers of the blocks that have ever had `deletionPolicy: retain`.
    pub ever_retained: BTreeSet<u32>,
    counter: u32,
}

impl Block {
    /// Without one, these types would be wrong about themselves or could not tell two objects
    /// apart.
    fn needs_name(&self) -> bool {
        self.type_name == "unique" || (self.team.is_some() && self.type_name != "member")
    }
}

impl Blocks {
    pub(super) fn fresh_number(&mut self) -> u32 {
        self.counter += 1;
        self.counter
    }

    /// Names come from a small pool, so that they are often reused.
    fn free_name(&self, rng: &mut Rng) -> Option<u32> {
        rng.choice(
            (0..10)
                .filter(|name| self.all.iter().all(|block| block.name != Some(*name)))
                .collect::<Vec<_>>(),
        )
    }

    /// With this chance in a hundred, one of the blocks before this position that has exactly one
    /// object.
    fn earlier(&self, before: usize, rng: &mut Rng, chance: u8) -> Option<u32> {
        let can_be_named =
            |block: &&Block| block.keys == Keys::None && block.is_on && block.team.is_none();
        let candidates: Vec<_> = self.all[..before].iter().filter(can_be_named).collect();
        if rng.u8(..100) < chance {
            rng.choice(candidates).map(|block| block.number)
        } else {
            None
        }
    }

    pub(super) fn add(&mut self, rng: &mut Rng) {
        let number = self.fresh_number();
        let at = rng
            .usize(..=self.all.len())
            .max(rng.usize(..=self.all.len()));
        let keys = match rng.u8(..12) {
            0 | 1 => Keys::Fixed(rng.u8(..8)),
            2 => self.earlier(at, rng, 100).map_or(Keys::None, Keys::IdOf),
            _ => Keys::None,
        };
        let types = [
            "thing", "thing", "thing", "owned", "owned", "unique", "loose", "member", "member",
            "plain", "minted", "minted", "minted",
        ];
        let type_name = rng.choice(types).unwrap();
        let has_name = if type_name == "minted" {
            rng.u8(..3) == 0
        } else {
            rng.u8(..6) > 0
        };
        let mut block = Block {
            number,
            label: format!("r{number}"),
            type_name,
            name: if has_name { self.free_name(rng) } else { None },
            // `plain` stands for a driver that gives no scope, although its ids have one.
            team: matches!(type_name, "member" | "plain").then(|| rng.u8(..3)),
            flavor: 0,
            size: 0,
            pin: 0,
            parent: self.earlier(at, rng, 50),
            link: self.earlier(at, rng, 30),
            looks_up_link: rng.bool(),
            after: if rng.u8(..6) == 0 {
                rng.choice(&self.all[..at]).map(|block| block.number)
            } else {
                None
            },
            named_after: self.earlier(at, rng, 12),
            keys,
            is_nested: rng.u8(..4) == 0,
            is_on: true,
            create_first: rng.u8(..5) == 0,
            protected: rng.u8(..8) == 0,
            retain: rng.u8(..16) == 0,
        };
        if block.needs_name() {
            block.name.get_or_insert(100 + number);
        }
        self.all.insert(at, block);
    }

    pub(super) fn edit(&mut self, rng: &mut Rng) {
        for _ in 0..rng.usize(1..4) {
            if self.all.is_empty() || rng.u8(..6) == 0 {
                self.add(rng);
            } else {
                self.edit_one(rng);
            }
        }
        self.ever_retained.extend(
            self.all
                .iter()
                .filter(|block| block.retain)
                .map(|block| block.number),
        );
    }

    fn edit_one(&mut self, rng: &mut Rng) {
        let (at, other) = (rng.usize(..self.all.len()), rng.usize(..self.all.len()));
        match rng.u8(..15) {
            0 => {
                let gone = self.all.remove(at);
                self.drop_references_to(gone.number);
            }
            1 => self.all[at].label = format!("r{}", self.fresh_number()),
            2 => self.all[at].name = self.free_name(rng).or(self.all[at].name),
            3 if self.all[at].name.is_some() && self.all[other].name.is_some() => {
                (self.all[at].name, self.all[other].name) =
                    (self.all[other].name, self.all[at].name);
            }
            3..=5 => self.all[at].flavor += 1,
            6 => self.all[at].size += 1,
            7 => self.all[at].parent = self.earlier(at, rng, 70),
            8 => self.all[at].link = self.earlier(at, rng, 70),
            9 => self.all[at].create_first ^= true,
            10 => self.all[at].pin ^= 1,
            11 => self.all[at].team = self.all[at].team.map(|_| rng.u8(..3)),
            12 => self.switch(at, rng),
            _ => match &mut self.all[at].keys {
                Keys::Fixed(keys) => {
                    *keys = rng.u8(..8);
                    self.all[at].protected |= rng.u8(..4) == 0;
                }
                _ => self.all[at].protected ^= true,
            },
        }
    }

    /// Switches a block on or off, and often guards it in the same edit.
    fn switch(&mut self, at: usize, rng: &mut Rng) {
        let block = &mut self.all[at];
        block.is_on ^= true;
        match rng.u8(..4) {
            0 => block.protected = true,
            1 => block.retain ^= true,
            _ => {}
        }
        let number = block.number;
        self.drop_references_to(number);
    }

    fn drop_references_to(&mut self, gone: u32) {
        for block in &mut self.all {
            for reference in [
                &mut block.parent,
                &mut block.link,
                &mut block.after,
                &mut block.named_after,
            ] {
                reference.take_if(|number| *number == gone);
            }
            if block.keys == Keys::IdOf(gone) {
                block.keys = Keys::Fixed(1);
            }
        }
    }

    fn numbered(&self, number: u32) -> &Block {
        self.all
            .iter()
            .find(|block| block.number == number)
            .unwrap()
    }

    /// The lines of the root stack as `World::declare` takes them, and the path and text of each
    /// nested stack's file.
    pub(super) fn render(&self) -> (String, Vec<(String, String)>) {
        let (mut resources, mut stacks, mut lookups, mut files) =
            (String::new(), Vec::new(), Vec::new(), Vec::new());
        for block in &self.all {
            let (label, config, header) = (
                &block.label,
                self.config(block, &mut lookups),
                self.header(block),
            );
            let policy = if block.retain { "retain" } else { "delete" };
            let keys = format!(
                "type: cloud.{}, createBeforeDestroy: {}, protected: {}, deletionPolicy: {policy}",
                block.type_name, block.create_first, block.protected
            );
            if !block.is_nested {
                writeln!(
                    resources,
                    "{label}: {{ {keys}, {header}, config: {config} }}"
                )
                .unwrap();
                continue;
            }
            stacks.push(format!(
                "{label}: {{ source: ./{label}, {header}, values: {{ config: {config} }} }}"
            ));
            let mut outputs =
                format!("id: '${{{INNER_NAME}.id}}', serial: '${{{INNER_NAME}.serial}}'");
            write!(outputs, ", name: '${{{INNER_NAME}.name}}'").unwrap();
            let resource = format!("{INNER_NAME}: {{ {keys}, config: '${{values.config}}' }}");
            let text =
                format!("name: {label}\nresources: {{ {resource} }}\noutputs: {{ {outputs} }}\n");
            files.push((format!("{label}/caisson.yaml"), text));
        }
        for (key, blocks) in [("stacks", stacks), ("lookups", lookups)] {
            if !blocks.is_empty() {
                writeln!(resources, "/{key}:\n/  {}", blocks.join("\n/  ")).unwrap();
            }
        }
        (resources, files)
    }

    /// The keys that decide which instances there are, and when they are made.
    fn header(&self, block: &Block) -> String {
        let mut header = format!("when: {}", block.is_on);
        if let Some(number) = block.after {
            write!(header, ", dependsOn: [{}]", self.numbered(number).label).unwrap();
        }
        match block.keys {
            Keys::None => {}
            Keys::Fixed(bits) => {
                let chosen = ["a", "b", "c"]
                    .into_iter()
                    .enumerate()
                    .filter(|(bit, _)| bits >> bit & 1 == 1);
                write!(
                    header,
                    ", forEach: [{}]",
                    chosen.map(|(_, key)| key).collect::<Vec<_>>().join(", ")
                )
                .unwrap();
            }
            Keys::IdOf(number) => write!(
                header,
                ", forEach: ['${{{}.id}}']",
                self.numbered(number).label
            )
            .unwrap(),
        }
        header
    }

    /// Adds to `lookups` any that the config needs.
    fn config(&self, block: &Block, lookups: &mut Vec<String>) -> String {
        let Block {
            label,
            flavor,
            size,
            pin,
            number,
            ..
        } = block;
        let mut config = format!(
            "note: {label}, flavor: f{flavor}, size: {size}, pin: p{pin}, tags: {{ block: \
             {number} }}"
        );
        if let Some(name) = block.name {
            let serial = block
                .named_after
                .map(|it| format!("-${{{}.serial}}", self.numbered(it).label));
            let key = if block.keys == Keys::None {
                ""
            } else {
                "-${each.key}"
            };
            // An identity is scoped by type, while the model cloud has one namespace.
            write!(
                config,
                ", name: '{}{name}{}{key}'",
                block.type_name,
                serial.unwrap_or_default()
            )
            .unwrap();
        }
        if let Some(team) = block.team {
            write!(config, ", team: t{team}").unwrap();
        }
        if let Some(number) = block.parent {
            write!(
                config,
                ", parent: '${{{}.id}}'",
                self.numbered(number).label
            )
            .unwrap();
        }
        if let Some(other) = block.link.map(|number| self.numbered(number)) {
            let mut source = other.label.clone();
            if block.looks_up_link && other.name.is_some() && other.type_name != "loose" {
                source = format!("link-of-{label}");
                let arguments = format!("{{ name: '${{{}.name}}' }}", other.label);
                lookups.push(format!(
                    "{source}: {{ type: cloud.{}, config: {arguments} }}",
                    other.type_name
                ));
            }
            write!(config, ", link: '${{{source}.id}}'").unwrap();
        }
        format!("{{ {config} }}")
    }
}
