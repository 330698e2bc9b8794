//! `verify` for bindings: options and the verdict cross as JSON.

use devices::{Result, error};
use eager::{Session, Tensor};
use graph::{Call, Gap, Program, Tolerance, check_parity};
use serde_json::{Value as Json, json};

/// `tensors` are the arguments of `sharded`, and then as many of `single`.
pub fn verify(
    session: &Session,
    sharded: &Program,
    single: &Program,
    tensors: &[Tensor],
    options: &str,
) -> Result<String> {
    let options: Json = serde_json::from_str(options)
        .map_err(|fault| error!(Value, "the options are not JSON: {fault}"))?;
    let (relative, absolute) = (options["rtol"].as_f64(), options["atol"].as_f64().unwrap_or(0.0));
    let (ours, theirs) = tensors.split_at(tensors.len() / 2);
    let parity = check_parity(
        session,
        Call { program: sharded, arguments: ours },
        Call { program: single, arguments: theirs },
        Tolerance { relative, absolute },
    )?;
    let first = parity.first_fault.as_ref().map(|fault| {
        let facts = json!({"operator": fault.operator, "phase": fault.phase.name(),
            "scope": &*fault.scope, "source": fault.source.as_ref().map(ToString::to_string),
            "cause": fault.cause});
        with_gap(facts, &fault.gap)
    });
    let tensors = parity.tensors.iter().map(|tensor| {
        let facts = json!({"kind": tensor.kind, "name": tensor.name, "ok": !tensor.gap.differs()});
        with_gap(facts, &tensor.gap)
    });
    let verdict = json!({
        "ok": first.is_none() && !parity.tensors.iter().any(|tensor| tensor.gap.differs()),
        "ranks": parity.ranks,
        "operators_checked": parity.operators_checked,
        "first_difference": first,
        "tensors": tensors.collect::<Json>(),
    });
    Ok(verdict.to_string())
}

/// Numbers that JSON lacks go as text, which Python's `float` reads.
fn with_gap(mut facts: Json, gap: &Gap) -> Json {
    let number = |x: f64| if x.is_finite() { json!(x) } else { json!(x.to_string()) };
    facts["difference"] = number(gap.largest);
    facts["allowed"] = number(gap.allowed);
    facts["sharded"] = gap.elements.map(|(ours, _)| number(ours)).into();
    facts["one_device"] = gap.elements.map(|(_, theirs)| number(theirs)).into();
    facts["ranks"] = gap.ranks.clone().into();
    facts
}
