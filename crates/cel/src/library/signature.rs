//! What a function takes and gives.

use std::sync::Arc;

use super::authorizer;
use crate::types::{ListType, Type};
use crate::value::Val;

/// The libraries' types. A signature uses the last part of the name.
const OPAQUE: [&str; 12] = [
    "type",
    "kubernetes.Quantity",
    "kubernetes.URL",
    "kubernetes.Semver",
    "kubernetes.NamedFormat",
    "net.IP",
    "net.CIDR",
    authorizer::AUTHORIZER,
    authorizer::PATH_CHECK,
    authorizer::GROUP_CHECK,
    authorizer::RESOURCE_CHECK,
    authorizer::DECISION,
];

#[derive(Debug)]
pub(crate) struct Signature {
    pub name: &'static str,
    /// Whether the first parameter is a receiver.
    pub member: bool,
    parameters: Vec<Type>,
    result: Type,
}

fn parse_type(text: &str, each: &str) -> Type {
    let inner = |text| Arc::new(parse_type(text, each));
    match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
        Some(("list", item)) => Type::List(inner(item), ListType::Atomic),
        Some(("optional", value)) => Type::Optional(inner(value)),
        Some((_, entry)) => {
            let (key, value) = entry.split_once(',').expect("a map has a key and a value");
            Type::Map(inner(key), inner(value))
        }
        None => match text {
            "T" => parse_type(each, ""),
            "A" => Type::Parameter(0),
            "B" => Type::Parameter(1),
            "dyn" => Type::Dyn,
            "bool" => Type::Bool,
            "int" => Type::Int,
            "uint" => Type::Uint,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes,
            "duration" => Type::Duration,
            "timestamp" => Type::Timestamp,
            _ => Type::Opaque(
                OPAQUE
                    .into_iter()
                    .find(|name| name.rsplit('.').next() == Some(text))
                    .expect("signatures name known types"),
            ),
        },
    }
}

impl Signature {
    /// Reads `name parameters -> result`, or `.name receiver parameters -> result` for a method. `A` and `B` stand for
    /// any type. Several names (`a|b`) give one signature each, as do the types after `for`, which `T` stands for.
    pub fn parse(text: &'static str) -> Vec<Self> {
        let (text, each) = text.split_once(" for ").unwrap_or((text, ""));
        let (head, result) = text.split_once(" -> ").expect("a signature has a result");
        let (names, parameters) = head.split_once(' ').unwrap_or((head, ""));
        let one = |name: &'static str, each| Self {
            name: name.trim_start_matches('.'),
            member: name.starts_with('.'),
            parameters: parameters.split_whitespace().map(|parameter| parse_type(parameter, each)).collect(),
            result: parse_type(result, each),
        };
        names.split('|').flat_map(|name| each.split(' ').map(move |each| one(name, each))).collect()
    }

    /// The type of the result, if arguments of these types may fit.
    pub fn apply(&self, args: &[Type]) -> Option<Type> {
        let mut bound = [None, None];
        let fits = args.len() == self.parameters.len()
            && self.parameters.iter().zip(args).all(|(parameter, arg)| unify(parameter, arg, &mut bound));
        fits.then(|| substitute(&self.result, &bound))
    }

    /// Whether these values fit the first parameters. Of a list, only the first item is looked at.
    pub fn takes(&self, args: &[Val<'_>]) -> bool {
        self.parameters.iter().zip(args).all(|(parameter, arg)| admits(parameter, arg))
    }
}

fn unify(parameter: &Type, arg: &Type, bound: &mut [Option<Type>; 2]) -> bool {
    match (parameter, arg) {
        (Type::Parameter(index), _) => {
            let slot = &mut bound[usize::from(*index)];
            *slot = slot.as_ref().map_or(Some(arg.clone()), |earlier| earlier.join(arg));
            slot.is_some()
        }
        (Type::List(parameter, _), Type::List(arg, _)) | (Type::Optional(parameter), Type::Optional(arg)) => {
            unify(parameter, arg, bound)
        }
        (Type::List(parameter, _) | Type::Optional(parameter), Type::Dyn) => unify(parameter, arg, bound),
        (Type::Map(key, value), Type::Map(arg_key, arg_value)) => {
            unify(key, arg_key, bound) && unify(value, arg_value, bound)
        }
        (Type::Map(..), Type::Object(object)) => object.open,
        (Type::Dyn, _) | (_, Type::Dyn) => true,
        _ => parameter == arg,
    }
}

fn substitute(of: &Type, bound: &[Option<Type>; 2]) -> Type {
    match of {
        Type::Parameter(index) => bound[usize::from(*index)].clone().unwrap_or_default(),
        Type::List(item, _) => Type::list(substitute(item, bound)),
        Type::Optional(value) => Type::optional(substitute(value, bound)),
        _ => of.clone(),
    }
}

fn admits(parameter: &Type, arg: &Val<'_>) -> bool {
    match (parameter, arg) {
        (Type::List(item, _), Val::List(list)) => {
            matches!(**item, Type::Parameter(_))
                || list.get(0).is_none_or(|first| first.map_or(true, |first| admits(item, &first)))
        }
        (Type::Opaque(name), _) => *name == arg.type_name(),
        (Type::Dyn | Type::Parameter(_), _)
        | (Type::Bool, Val::Bool(_))
        | (Type::Int, Val::Int(_))
        | (Type::Uint, Val::Uint(_))
        | (Type::Double, Val::Double(_))
        | (Type::String, Val::String(_) | Val::Pattern(_))
        | (Type::Bytes, Val::Bytes(_))
        | (Type::Duration, Val::Duration(_))
        | (Type::Timestamp, Val::Timestamp(_))
        | (Type::Map(..), Val::Map(_))
        | (Type::Optional(_), Val::Optional(_)) => true,
        _ => false,
    }
}
