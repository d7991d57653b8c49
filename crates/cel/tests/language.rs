//! What expressions mean, which ones are refused, and the limits on the rest.

use std::sync::Arc;

use apps_cel::{AccessCheck, Bindings, Budget, Decision, Declarations, EvalError, ListType, Program, Type, Variables};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn eval(expression: &str, value: &Value, of: &Type) -> Result<Value, String> {
    let declarations = Declarations::new().variable("self", of.clone()).mutation();
    let program = Program::compile(expression, &declarations).map_err(|error| error.to_string())?;
    let mut budget = Budget::default();
    let result = program.eval(&Bindings::new().json("self", value, Some(of)), &mut budget);
    result.and_then(|result| result.to_json(&mut budget)).map_err(|error| error.to_string())
}

fn constant(expression: &str) -> Result<Value, String> {
    eval(expression, &Value::Null, &Type::Dyn)
}

fn object<const N: usize>(fields: [(&str, Type); N]) -> Type {
    Type::object(fields.map(|(name, of)| (name.to_owned(), of)))
}

#[test]
fn expressions_give_what_kubernetes_gives() {
    let lines = include_str!("expressions.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let wrong = lines.filter_map(|line| {
        let (expression, expected) = line
            .split_once(" => ")
            .map_or((line, Ok(json!(true))), |(expression, error)| (expression, Err(error.to_owned())));
        let result = constant(expression);
        (result != expected).then(|| format!("{line}\n  gave {result:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_newest_list_functions_work() {
    let expression = "[[3, 1, 2].sort(), [1, 2, 3].slice(1, 3), [[1], [2]].flatten(), [1, 2, 1].distinct(), \
                      [1, 2].reverse(), lists.range(2), [1, 2].sortBy(x, -x)]";
    assert_eq!(constant(expression), Ok(json!([[1, 2, 3], [2, 3], [1, 2], [1, 2], [2, 1], [0, 1], [2, 1]])));
}

#[test]
fn a_schema_decides_how_json_is_read() {
    let port = object([("name", Type::String), ("port", Type::Int)]);
    let set = Type::List(Arc::new(Type::String), ListType::Set);
    let ports = Type::List(Arc::new(port), ListType::Map(["name".to_owned()].into()));
    let of = object([
        ("a-b.c/d__e", Type::Int),
        ("namespace", Type::String),
        ("ratio", Type::Double),
        ("timeout", Type::Duration),
        ("day", Type::Timestamp),
        ("data", Type::Bytes),
        ("nothing", Type::String),
        ("labels", Type::map(Type::String)),
        ("set", set),
        ("ports", Type::list(ports)),
    ]);
    let (a, b, other_b) =
        (json!({"name": "a", "port": 1}), json!({"name": "b", "port": 2}), json!({"name": "b", "port": 3}));
    let value = json!({
        "a-b.c/d__e": 1, "namespace": "n", "ratio": 2, "timeout": "2 days", "day": "2024-01-02", "data": "YQ==",
        "nothing": null, "labels": {"a__dash__b": "x"}, "set": ["x", "y"], "ports": [[a, b], [b, a], [other_b]],
    });
    for expression in [
        "self.a__dash__b__dot__c__slash__d__underscores__e == 1 && self.__namespace__ == self.namespace",
        "self.ratio / 4.0 == 0.5 && self.timeout == duration('48h') && self.day.getDate() == 2 && self.data == b'a'",
        "!has(self.nothing) && self.labels.a__dash__b == 'x'",
        "self.set == ['y', 'x'] && ['y', 'x'] != self.set && self.set + ['z', 'x'] == ['z', 'y', 'x']",
        "self.ports[0] == self.ports[1] && (self.ports[0] + self.ports[2]).map(p, p.port) == [1, 3]",
    ] {
        assert_eq!(eval(expression, &value, &of), Ok(json!(true)), "{expression}");
    }
}

#[test]
fn mistakes_are_refused_before_evaluation() {
    let of = object([("size", Type::Int), ("tags", Type::list(Type::String))]);
    let refusal = |expression: &str| eval(expression, &json!({}), &of).expect_err(expression);
    assert_eq!(refusal("self.sise > 1"), "ERROR: <input>:1:5: undefined field 'sise'\n | self.sise > 1\n | ....^");
    for (expression, message) in [
        ("other > 1", "undeclared reference to 'other'"),
        ("self.tags.shuffle()", "undeclared reference to 'shuffle'"),
        ("self.size == '1'", "found no matching overload for '_==_' applied to '(int, string)'"),
        ("self.tags.all(t, t > 1)", "found no matching overload for '_>_' applied to '(string, int)'"),
        ("self.size.trim() == ''", "found no matching overload for 'trim' applied to 'int.()'"),
        ("self.size && true", "expected type 'bool' but found 'int'"),
        ("[1, 'a'] == []", "expected type 'int' but found 'string'"),
        ("self.size.all(x, true)", "cannot be range of a comprehension"),
        ("self.size.a == 1", "type 'int' does not support field selection"),
        ("has(self)", "invalid argument to has() macro"),
        ("'a'.matches('(')", "invalid matches argument"),
        (&*format!("'a'.matches('({}){{1000}}')", "a".repeat(500)), "regexes of this expression are too large"),
        ("duration('soon') > duration('1s')", "invalid duration argument"),
        ("JSONPatch{verb: 'add'}", "undefined field 'verb'"),
        ("self.size >", "Syntax error"),
    ] {
        assert!(refusal(expression).contains(message), "{}", refusal(expression));
    }
}

#[test]
fn mutation_literals_become_json() {
    let expression =
        "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/~'), value: Object.spec{a__dash__b: [1]}}]";
    assert_eq!(constant(expression), Ok(json!([{"op": "add", "path": "/a~1~0", "value": {"a-b": [1]}}])));
}

#[test]
fn no_function_escapes_the_cost_limit() {
    let value = json!({"text": "a".repeat(100_000), "items": (0..10_000).collect::<Vec<_>>()});
    let doubled = |step: &str| format!("[[1]]{}", format!(".map(x, {step})").repeat(40));
    for expression in [
        "self.items.all(a, self.items.all(b, true))",
        "self.items.all(a, self.items.all(b, true)) || true",
        "self.text.replace('a', self.text)",
        "self.items.map(i, self.text).join()",
        "'%s'.format([self.items.map(i, self.text)])",
        "self.items.map(i, self.text)",
        "self.items.map(i, self.text.split(''))",
        "self.items.all(i, !self.text.matches('b+c+d+'))",
        "self.items.all(i, !'a'.matches('b' + string(i)))",
        "self.items.all(i, self.items == self.items)",
        "sets.contains(self.items, self.items)",
        "self.items.distinct()",
        "lists.range(1000000000000)",
        &doubled("x + x"),
        &doubled("[x, x]"),
    ] {
        assert_eq!(eval(expression, &value, &Type::Dyn), Err(EvalError::CostLimit.to_string()), "{expression}");
    }
}

#[test]
fn expressions_share_a_budget() {
    let program = Program::compile("lists.range(600).size()", &Declarations::new()).expect("it compiles");
    let mut budget = Budget::new(1000);
    assert!(program.eval(&Bindings::new(), &mut budget).is_ok());
    assert_eq!(program.eval(&Bindings::new(), &mut budget).err(), Some(EvalError::OutOfBudget));
}

#[test]
fn nesting_is_bounded() {
    let nested = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    assert_eq!(constant(&nested("(", ")", 90)), Ok(json!(1)));
    assert_eq!(constant(&nested("[1].map(x, ", ")[0]", 45)), Ok(json!(1)));
    for (open, close) in [("(", ")"), ("[", "]"), ("", "+1"), ("", ".a"), ("dyn(", ")"), ("true?1:", ""), ("{1:", "}")]
    {
        let refusal = constant(&nested(open, close, 2000)).expect_err(open);
        assert!(refusal.ends_with("expression recursion limit exceeded: 96"), "{open}{close}: {refusal}");
    }
    assert!(constant(&"1".repeat(100_001)).expect_err("too long").contains("exceeds limit"));
}

#[test]
fn variables_are_lazy_and_their_chain_is_bounded() {
    let (mut declarations, mut programs) = (Declarations::new(), Vec::new());
    for index in 0..300 {
        let source =
            if index == 0 { "1".to_owned() } else { format!("variables.v{0} + variables.v{0} * 0", index - 1) };
        programs.push((format!("v{index}"), Program::compile(&source, &declarations)));
        declarations = declarations.lazy_variable(format!("v{index}"), Type::Int);
    }
    let read = |source| {
        let program = Program::compile(source, &declarations).expect("it compiles");
        program
            .eval_with(&Bindings::new(), &Variables::new(&programs), &mut Budget::new(1000))
            .map(|value| value.as_bool())
    };
    assert_eq!(read("variables.v40 == 1"), Ok(Some(true)));
    assert!(read("variables.v299 == 1").expect_err("too deep").to_string().ends_with("nested too deeply"));
}

#[test]
fn the_caller_answers_for_the_authorizer() {
    let source = "authorizer.requestResource.subresource('scale').check('update').allowed() || false";
    let program = Program::compile(source, &Declarations::new().authorizer()).expect("it compiles");
    let request = AccessCheck { resource: "redises".into(), ..AccessCheck::default() };
    let asked = AccessCheck { verb: "update".into(), subresource: "scale".into(), ..request.clone() };
    let run = |decisions: &[_]| {
        program
            .eval(&Bindings::new().authorizer(&request, decisions), &mut Budget::default())
            .map(|value| value.as_bool())
    };
    assert_eq!(run(&[]), Err(EvalError::Undecided(Box::new(asked.clone()))));
    assert_eq!(run(&[(asked, Decision { allowed: true, ..Decision::default() })]), Ok(Some(true)));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_makes_a_function_panic(a in "[aé%:/.0-9TZ+ \\[\\]{}\\\\-]{0,22}", b in "[aé%.sdfe1]{0,3}", n in -2..6_i64) {
        static PROGRAM: std::sync::LazyLock<Program> = std::sync::LazyLock::new(|| {
            let calls = "a.charAt(n);a.indexOf(b, n);a.lastIndexOf(b, n);a.substring(n);a.split(b, n);b.format([a]);\
                b.format([1.5]);a.findAll(a);url(a).getQuery();url('x://' + a).getPort();cidr(a);quantity(a).add(n);\
                semver(a, true);duration(a);timestamp(a);timestamp(n).getHours(a);format.uuid().validate(a);\
                format.datetime().validate(a);format.dns1123LabelPrefix().validate(a)";
            let tried: Vec<_> = calls.split(';').map(|call| format!("(dyn({call}) == null || true)")).collect();
            let declared = ["a", "b", "n"].into_iter().fold(Declarations::new(), |all, name| all.variable(name, Type::Dyn));
            Program::compile(&tried.join(" && "), &declared).expect("it compiles")
        });
        let (a, b, n) = (json!(a), json!(b), json!(n));
        let bindings = Bindings::new().json("a", &a, None).json("b", &b, None).json("n", &n, None);
        prop_assert_eq!(PROGRAM.eval(&bindings, &mut Budget::default()).map(|value| value.as_bool()), Ok(Some(true)));
    }
}
