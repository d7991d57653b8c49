//! A Pod's `tolerations`.

use apps_machinery::names;
use apps_machinery::text::quote;

use super::place::Place;

const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

pub(super) fn check(list: Place) {
    if refuse_taint(list) {
        return;
    }
    for toleration in list.items().filter(|item| !refuse_taint(*item) && item.is_object_or_null()) {
        let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|name| toleration.field(name));
        if refuse_taint(key) {
            continue;
        }
        if !key.text().is_empty() {
            key.check(names::qualified_name);
        } else if operator.text() != "Exists" {
            operator
                .invalid("operator must be Exists when `key` is empty, which means \"match all values and all keys\"");
        }
        match operator.text() {
            "" | "Equal" => value.check(names::label_value),
            "Exists" if value.text().is_empty() => {}
            "Exists" => value.invalid("value must be empty when `operator` is 'Exists'"),
            _ => operator.one_of(&["Equal", "Exists"]),
        }
        if toleration.field("tolerationSeconds").int64().is_some() && effect.text() != "NoExecute" {
            effect.invalid("effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        if !effect.text().is_empty() {
            effect.one_of(&EFFECTS);
        }
    }
}

/// Reports `key:Effect` or `key=value:Effect`, the way `kubectl taint` takes it, and returns whether it did.
fn refuse_taint(place: Place) -> bool {
    let taint = place.value.as_str().and_then(|text| text.rsplit_once(':'));
    let Some((pair, effect)) = taint.filter(|(_, effect)| EFFECTS.contains(effect)) else { return false };
    let test = match pair.split_once('=') {
        Some((key, value)) => format!("key: {}, operator: Equal, value: {}", quote(key), quote(value)),
        None => format!("key: {}, operator: Exists", quote(pair)),
    };
    place.invalid(&format!("this is a taint; the toleration for it is {{{test}, effect: {effect}}}"));
    true
}
