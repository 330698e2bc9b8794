//! Checks a user's strategy against a call's factors, and lays it on a mesh.

use devices::ranks::{Cut, Layout};
use devices::{Error, Result, ShapeText, TensorType, error};
use eager::Spread;
use ops::{Asked, Operator};

use super::call::{Call, Class, Operand};
use super::rule::row_major;

/// A cause that completes "the strategy does not fit:".
type Checked<T> = Result<T, String>;

pub struct Checker<'a, 'graph> {
    pub call: &'a Call<'graph>,
    pub primitive: &'a str,
    pub attributes: &'a [(String, String)],
    /// How many tuples a strategy may have: one for each tensor or number that was passed.
    pub most_tuples: usize,
    pub ranks: usize,
}

pub struct Accepted {
    /// The cut of each class in [`Call::order`].
    pub cuts: Vec<Cut>,
    /// For each operand, its layout if the classes' cuts say less than the user did.
    pub stored: Vec<Option<Layout>>,
}

/// An operand's position, with what the strategy says of it.
type Entry<'a> = (usize, &'a Spread);

impl Checker<'_, '_> {
    pub fn accept(&self, strategy: &[Spread]) -> Result<Accepted> {
        let or_turned =
            |cause| self.turned(strategy).and_then(|s| self.check(&s).ok()).ok_or(cause);
        self.check(strategy).or_else(or_turned).map_err(|cause| self.refusal(strategy, &cause))
    }

    /// MindSpore 1.x reads a product's first tuple as if `transpose_a` were not set. This is the
    /// same strategy for the input as it is stored.
    fn turned(&self, strategy: &[Spread]) -> Option<Vec<Spread>> {
        self.attributes.iter().find(|(key, value)| key == "transpose_a" && value == "True")?;
        let mut turned = strategy.to_vec();
        let Spread::Counts(counts) = turned.first_mut()? else { return None };
        counts.last_chunk_mut::<2>()?.reverse();
        Some(turned)
    }

    fn check(&self, strategy: &[Spread]) -> Checked<Accepted> {
        let entries = self.pair(strategy)?;
        let is_layout = |(_, spread): &Entry| matches!(spread, Spread::Layout { .. });
        if !entries.iter().any(is_layout) {
            return self.check_tuples(&entries);
        }
        match entries.iter().find(|entry| !is_layout(entry) && !entry.1.counts().is_empty()) {
            Some((at, _)) => Err(format!("input {at} has a tuple, where others have a Layout")),
            None => self.check_layouts(&entries),
        }
    }

    /// Single numbers are inputs too, but need no entry.
    fn pair<'s>(&self, strategy: &'s [Spread]) -> Checked<Vec<Entry<'s>>> {
        let operands = &self.call.operands;
        let mut entries: Vec<Entry> = strategy.iter().enumerate().collect();
        let listed = || (0..operands.len()).filter(|&at| !operands[at].entries.is_empty());
        let filled = || strategy.iter().filter(|spread| !spread.counts().is_empty());
        if listed().count() == filled().count() && strategy.len() <= self.most_tuples {
            entries = listed().zip(filled()).collect();
        } else if strategy.len() != operands.len() {
            return Err(match operands.len() {
                1 => "it needs one tuple, for its one input".into(),
                count => format!("it needs one tuple for each of the {count} inputs"),
            });
        }
        for &(at, spread) in &entries {
            let (operand, counts) = (&operands[at], spread.counts());
            let (axes, own) = (operand.entries.len(), !operand.is_described);
            if counts.len() != axes {
                let owner = if axes == operand.ty.rank() {
                    format!("input {at}")
                } else {
                    "the output".into()
                };
                return Err(format!("{owner} has {axes} axes, and each needs one cut"));
            }
            for (axis, &count) in counts.iter().enumerate() {
                let size = own.then(|| operand.ty.shape[axis]);
                let divides =
                    |count: usize| count > 0 && size.is_none_or(|size| size.is_multiple_of(count));
                if !usize::try_from(count).is_ok_and(divides) {
                    let place = place(at, axis);
                    return Err(match size {
                        Some(size) => {
                            format!("{place} has size {size}, which {count} does not divide")
                        }
                        None => format!("{place} cannot be cut {count} ways"),
                    });
                }
            }
        }
        Ok(entries)
    }

    /// Gives each class in [`Call::order`] what `asked` gives the entries that carry it.
    fn by_class<T: Clone + PartialEq>(
        &self,
        asked: &[(usize, Vec<T>)],
        count: fn(&T) -> usize,
    ) -> Checked<Vec<Option<T>>> {
        let mut found = vec![None; self.call.order.len()];
        for (at, cuts) in asked {
            for (axis, (&class, cut)) in
                self.call.operands[*at].entries.iter().zip(cuts).enumerate()
            {
                let Some(index) = self.call.order.iter().position(|&listed| listed == class) else {
                    continue;
                };
                if found[index].get_or_insert_with(|| cut.clone()) != cut {
                    return Err(format!(
                        "{} must be cut as the axis that it meets is",
                        place(*at, axis)
                    ));
                }
                // A reshape can give way, by moving the tensor first.
                let firm = self.call.members(class).filter(|(rule, _)| !rule.factors.follows);
                let mut sizes = firm.flat_map(|(rule, factor)| rule.sizes(factor));
                if let Some(size) = sizes.find(|size| !size.is_multiple_of(count(cut))) {
                    let (place, count) = (place(*at, axis), count(cut));
                    return Err(format!(
                        "cutting {place} also cuts a size of {size}, which {count} does not divide"
                    ));
                }
            }
        }
        Ok(found)
    }

    fn check_tuples(&self, entries: &[Entry]) -> Checked<Accepted> {
        let call = self.call;
        let sizes = |spread: &Spread| spread.counts().iter().map(|&count| count as usize).collect();
        let asked: Vec<(usize, Vec<usize>)> =
            entries.iter().map(|&(at, spread)| (at, sizes(spread))).collect();
        let mut stored = vec![None; call.operands.len()];
        for (at, counts) in &asked {
            let operand = &call.operands[*at];
            let cut = || (0..counts.len()).filter(|&axis| counts[axis] > 1);
            if let Some(axis) = cut().find(|&axis| self.is_off_limits(operand.entries[axis])) {
                return Err(format!("{} must stay whole", place(*at, axis)));
            }
            if self.has_no_rule(operand) && cut().any(|axis| counts[axis] != self.ranks) {
                let ranks = self.ranks;
                return Err(format!(
                    "with no rule of its own, it can only cut one axis of an input {ranks} ways"
                ));
            }
            if cut().any(|axis| !call.order.contains(&operand.entries[axis])) {
                self.check_ranks(counts)?;
                let cuts = row_major(counts, self.ranks);
                stored[*at] = Some(Layout { ranks: self.ranks, cuts, pending: None });
            }
        }
        let counts = self.by_class(&asked, |&count| count)?;
        let counts: Vec<usize> = counts.into_iter().map(|count| count.unwrap_or(1)).collect();
        let used = self.check_ranks(&counts)?;
        let count_of =
            |class: &Class| call.order.iter().position(|c| c == class).map_or(1, |at| counts[at]);
        let cuts_anything = asked.iter().flat_map(|(_, counts)| counts).any(|&count| count > 1);
        for (rule, classes) in call.rules.iter().zip(&call.classes) {
            let counts: &Vec<_> = &classes.iter().map(count_of).collect();
            let (&Self { primitive, attributes, ranks, .. }, inputs) = (self, &rule.inputs);
            let asked = Asked { primitive, attributes, counts, cuts_anything, inputs, ranks };
            rule.node.op.refusal(&asked).map_or(Ok(()), Err)?;
        }
        let innermost =
            |index: usize| Some(&call.classes[index][call.rules[index].factors.innermost?]);
        let replicas_lead =
            call.principal.and_then(innermost).is_some_and(|class| count_of(class) > 1);
        Ok(Accepted {
            cuts: row_major(&counts, if replicas_lead { used } else { self.ranks }),
            stored,
        })
    }

    fn check_layouts(&self, entries: &[Entry]) -> Checked<Accepted> {
        let (mut asked, mut stored) = (Vec::new(), vec![None; self.call.operands.len()]);
        for &(at, spread) in entries {
            if let Some(layout) = layout_of(spread, self.ranks)? {
                asked.push((at, layout.cuts.clone()));
                let operand = &self.call.operands[at];
                let is_carried = |class: &Class| self.call.order.contains(class);
                let says_more = !operand.entries.iter().all(is_carried) && !operand.is_described;
                stored[at] = says_more.then_some(layout);
            }
        }
        let cuts: Vec<Cut> =
            self.by_class(&asked, Cut::count)?.into_iter().map(Option::unwrap_or_default).collect();
        let clashes =
            |at: &usize| cuts[..*at].iter().any(|other| !other.independent_of(&cuts[*at]));
        match (0..cuts.len()).find(clashes) {
            Some(_) => Err("two axes that do not meet are cut over the same ranks".into()),
            None => Ok(Accepted { cuts, stored }),
        }
    }

    /// Whether no tuple may cut `class`.
    fn is_off_limits(&self, class: Class) -> bool {
        self.call.must_stay_whole(class)
            || self.call.members(class).any(|(rule, factor)| rule.factors.guarded.contains(&factor))
    }

    fn has_no_rule(&self, operand: &Operand) -> bool {
        operand.uses.iter().any(|&(index, _)| !self.call.rules[index].is_stated)
    }

    /// How many ranks the cuts use.
    fn check_ranks(&self, counts: &[usize]) -> Checked<usize> {
        let used = counts.iter().fold(1usize, |product, &count| product.saturating_mul(count));
        if self.ranks.is_multiple_of(used) {
            return Ok(used);
        }
        let problem = if used > self.ranks { "there are only" } else { "that does not divide" };
        Err(format!("it needs {used} ranks, and {problem} {}", self.ranks))
    }

    fn refusal(&self, strategy: &[Spread], cause: &str) -> Error {
        let shapes =
            self.call.operands.iter().map(|operand| ShapeText(&operand.ty.shape).to_string());
        let shapes: Vec<String> = shapes.collect();
        let noun = if shapes.len() == 1 { "shape" } else { "shapes" };
        let (strategy, shapes) = (ShapeText(strategy), shapes.join(" and "));
        let help = match self.suggestion() {
            Some(working) if self.ranks == 1 => format!(
                "set device_num with set_auto_parallel_context; on one rank, {} would work",
                ShapeText(&working)
            ),
            Some(working) => format!("{} would work on {} ranks", ShapeText(&working), self.ranks),
            None if self.primitive == "Reshape" => "shard the operators around it".into(),
            None => "give it a Layout for each input, or shard the operators around it".into(),
        };
        error!(Runtime, "the strategy {strategy} does not fit {noun} {shapes}: {cause}")
            .with_help(help)
    }

    /// A strategy that passes every check, with each class in turn cut as finely as it can be.
    fn suggestion(&self) -> Option<Vec<Spread>> {
        let Call { order, operands, .. } = self.call;
        let spelled = |counts: &[usize]| -> Vec<Spread> {
            let count = |class: &Class| {
                order.iter().position(|c| c == class).map_or(1, |at| counts[at] as i64)
            };
            let tuple =
                |operand: &Operand| Spread::Counts(operand.entries.iter().map(count).collect());
            operands.iter().map(tuple).collect()
        };
        let mut counts = vec![1; order.len()];
        self.check(&spelled(&counts)).ok()?;
        let mut spare = self.ranks;
        for at in 0..counts.len() {
            for count in (1..=spare).rev().filter(|&count| spare.is_multiple_of(count)) {
                counts[at] = count;
                if self.check(&spelled(&counts)).is_ok() {
                    break;
                }
            }
            spare /= counts[at];
        }
        Some(spelled(&counts))
    }
}

fn place(input: usize, axis: usize) -> String {
    format!("axis {axis} of input {input}")
}

/// `None` for a tuple.
fn layout_of(spread: &Spread, ranks: usize) -> Checked<Option<Layout>> {
    let Spread::Layout { ranks: needed, cuts, .. } = spread else { return Ok(None) };
    if !ranks.is_multiple_of(*needed) {
        let problem = if *needed > ranks { "there are only" } else { "that does not divide" };
        return Err(format!("its device matrix has {needed} ranks, and {problem} {ranks}"));
    }
    Ok(Some(Layout { ranks, cuts: cuts.clone(), pending: None }))
}

/// The layout that an output strategy asks of a result that is `made` so. A `Layout` may be any. A
/// tuple may cut one axis further, over the ranks that hold partial results, which turns an
/// all-reduce into a reduce-scatter.
pub fn output_layout(made: &Layout, ty: &TensorType, wanted: &Spread) -> Result<Layout> {
    let counts =
        |layout: &Layout| layout.cuts.iter().map(|cut| cut.count() as i64).collect::<Vec<_>>();
    let scattered = |dim: usize| {
        let mut layout = made.settled();
        layout.cuts[dim] = layout.cuts[dim].then(&made.pending.as_ref()?.over);
        layout.check(&ty.shape).is_ok().then_some(layout)
    };
    let options: Vec<_> =
        [made.settled()].into_iter().chain((0..ty.rank()).filter_map(scattered)).collect();
    let (found, cause) = match layout_of(wanted, made.ranks) {
        Ok(Some(layout)) => {
            (layout.check(&ty.shape).is_ok().then_some(layout), "it does not divide it".into())
        }
        Ok(None) => {
            let found = options.iter().find(|option| counts(option) == wanted.counts());
            (found.cloned(), "it does not follow from the input strategy".into())
        }
        Err(cause) => (None, cause),
    };
    found.ok_or_else(|| {
        let options: Vec<_> =
            options.iter().map(|option| ShapeText(&counts(option)).to_string()).collect();
        error!(
            Runtime,
            "the output strategy {wanted} does not fit shape {}: {cause}",
            ShapeText(&ty.shape)
        )
        .with_help(format!("the output can be cut as {}", options.join(" or ")))
    })
}
