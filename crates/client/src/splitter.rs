//! The items of a JSON list as its bytes arrive. A page of 500 objects can be half a gigabyte.

use anyhow::{Context, bail};
use bytes::{Buf, Bytes, BytesMut};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::de::{DeserializeOwned, IgnoredAny};

/// What the next bytes are.
#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Key,
    Metadata,
    /// The value of `items`, which Go may write as null.
    ItemsValue,
    OtherValue,
    Item,
    End,
}

#[derive(Default)]
pub struct Splitter {
    buffer: BytesMut,
    place: Place,
    /// A value that was cut short is tried again at this length, so that a large one is not parsed once for each chunk.
    retry_at: usize,
    metadata: Option<ListMeta>,
}

impl Splitter {
    /// Takes more bytes, or with none the news that there are no more.
    pub fn push(&mut self, chunk: Option<&[u8]>) {
        match chunk {
            Some(chunk) => self.buffer.extend_from_slice(chunk),
            None => self.retry_at = 0,
        }
    }

    /// The next item, unless that takes more bytes.
    pub fn next_item(&mut self) -> anyhow::Result<Option<Bytes>> {
        loop {
            let separators = self.buffer.iter().take_while(|byte| b",: \t\r\n".contains(byte)).count();
            self.buffer.advance(separators);
            let Some(&first) = self.buffer.first() else { return Ok(None) };
            let next = match (self.place, first) {
                (Place::Start, b'{') | (Place::Item, b']') => Some(self.skip_to(Place::Key)),
                (Place::ItemsValue, b'[') => Some(self.skip_to(Place::Item)),
                (Place::Key, b'}') => Some(self.skip_to(Place::End)),
                (Place::Start | Place::End, _) => bail!("the answer is not one JSON object"),
                (Place::Item, _) => return Ok(self.value::<IgnoredAny>()?.map(|(_, bytes)| bytes)),
                (Place::Key, _) => self.value::<String>()?.map(|(key, _)| match key.as_str() {
                    "metadata" => Place::Metadata,
                    "items" => Place::ItemsValue,
                    _ => Place::OtherValue,
                }),
                (Place::Metadata, _) => self.value()?.map(|(metadata, _)| {
                    self.metadata = metadata;
                    Place::Key
                }),
                (Place::ItemsValue | Place::OtherValue, _) => self.value::<IgnoredAny>()?.map(|_| Place::Key),
            };
            let Some(next) = next else { return Ok(None) };
            self.place = next;
        }
    }

    /// A list that stops short would read as objects that do not exist.
    pub fn finish(&mut self) -> anyhow::Result<ListMeta> {
        self.metadata.take().filter(|_| self.place == Place::End).context("the list is incomplete")
    }

    fn skip_to(&mut self, place: Place) -> Place {
        self.buffer.advance(1);
        place
    }

    fn value<T: DeserializeOwned>(&mut self) -> anyhow::Result<Option<(T, Bytes)>> {
        if self.buffer.len() < self.retry_at {
            return Ok(None);
        }
        let mut values = serde_json::Deserializer::from_slice(&self.buffer).into_iter::<T>();
        match (values.next().context("there is no value")?, values.byte_offset()) {
            (Ok(value), length) => {
                self.retry_at = 0;
                Ok(Some((value, self.buffer.split_to(length).freeze())))
            }
            // serde_json takes a number that is cut after its sign, point or exponent for a fault, not for an end.
            (Err(error), _) if error.is_eof() || self.buffer.last().is_some_and(|last| b"-+.eE".contains(last)) => {
                self.retry_at = 2 * self.buffer.len();
                Ok(None)
            }
            (Err(error), _) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(body: &str, chunk: usize) -> anyhow::Result<(Vec<Bytes>, Option<String>)> {
        let (mut splitter, mut items) = (Splitter::default(), Vec::new());
        for chunk in body.as_bytes().chunks(chunk).map(Some).chain([None]) {
            splitter.push(chunk);
            while let Some(item) = splitter.next_item()? {
                items.push(item);
            }
        }
        Ok((items, splitter.finish()?.resource_version))
    }

    #[test]
    fn a_list_reads_the_same_in_chunks_of_any_size_and_never_in_part() {
        let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(200), "]".repeat(200));
        let items = [r#"{"a":"]},\"é\u00e9","items":[-1.5e+3,true,null]}"#, "{}", &deep];
        let body = format!(r#"{{"kind":"L", "items":[{}],"metadata":{{"resourceVersion":"9"}}}}"#, items.join(" ,"));
        for size in 1..=body.len() {
            let (found, version) = split(&body, size).unwrap();
            assert_eq!((found, version.as_deref()), (items.map(|it| Bytes::from(it.to_owned())).to_vec(), Some("9")));
        }
        assert!((0..body.len()).filter_map(|cut| body.get(..cut)).all(|part| split(part, 7).is_err()));
    }

    #[test]
    fn an_empty_list_may_have_null_for_its_items_or_none() {
        for items in [r#","items":null"#, r#","items":[]"#, ""] {
            assert_eq!(split(&format!("{{\"metadata\":{{}}{items}}}\n"), 3).unwrap(), (Vec::new(), None));
        }
    }
}
