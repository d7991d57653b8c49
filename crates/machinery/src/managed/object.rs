//! The parts of an object's shape that are the same for every kind.

use super::set::FieldSet;
use super::shape::{ListKey, ListType, MapShape, Scalar, Shape};

const STRING: Shape = Shape::Scalar(Scalar::String);

/// The shape of a whole object.
pub(super) fn shape(spec: Shape) -> Shape {
    closed([
        ("apiVersion", STRING),
        ("kind", STRING),
        ("metadata", metadata()),
        ("spec", spec),
        ("status", Shape::Deduced),
    ])
    .into()
}

fn metadata() -> Shape {
    let (number, boolean, time) =
        (Shape::Scalar(Scalar::Number), Shape::Scalar(Scalar::Boolean), Shape::Scalar(Scalar::Any));
    let strings = Shape::from(MapShape { others: Some(STRING), ..MapShape::default() });
    let owner = closed([
        ("apiVersion", STRING),
        ("blockOwnerDeletion", boolean.clone()),
        ("controller", boolean),
        ("kind", STRING),
        ("name", STRING),
        ("uid", STRING),
    ]);
    let by_uid = ListType::Map(vec![ListKey { name: "uid".into(), default: Some("".into()) }]);
    closed([
        ("annotations", strings.clone()),
        ("creationTimestamp", time.clone()),
        ("deletionGracePeriodSeconds", number.clone()),
        ("deletionTimestamp", time),
        ("finalizers", Shape::list(STRING, ListType::Set)),
        ("generateName", STRING),
        ("generation", number),
        ("labels", strings),
        ("managedFields", Shape::list(Shape::Deduced, ListType::Atomic)),
        ("name", STRING),
        ("namespace", STRING),
        ("ownerReferences", Shape::list(MapShape { atomic: true, ..owner }.into(), by_uid)),
        ("resourceVersion", STRING),
        ("selfLink", STRING),
        ("uid", STRING),
    ])
    .into()
}

fn closed<const N: usize>(fields: [(&str, Shape); N]) -> MapShape {
    MapShape {
        fields: fields.into_iter().map(|(name, shape)| (name.to_owned(), shape)).collect(),
        ..MapShape::default()
    }
}

/// The fields that belong to the server and are never recorded for a manager.
pub(super) fn unowned() -> FieldSet {
    let mut set = FieldSet::default();
    for name in ["apiVersion", "kind", "metadata"] {
        set.add(FieldSet::of(&[name]));
    }
    for name in
        ["name", "namespace", "creationTimestamp", "selfLink", "uid", "generation", "managedFields", "resourceVersion"]
    {
        set.add(FieldSet::of(&["metadata", name]));
    }
    set
}
