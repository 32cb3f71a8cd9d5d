//! Keeps what decoding costs in proportion to the bytes decoded, whatever the type.
//!
//! Most items take at least a byte, so a false length soon runs into the end of the message. Three
//! things escape that. An item such as `()` takes no bytes, so ten bytes can claim 2^64 of them. A
//! list or a map may reserve memory for the length that is claimed. And a recursive type takes
//! stack for each byte of nesting.
//!
//! serde has no hook for any of these, so [`Limited`] wraps postcard's deserializer, and in turn
//! each visitor, seed and accessor that it hands on.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

/// How many items that take no bytes one value may have.
const MAX_EMPTY_ITEMS: usize = 1 << 20;
/// Such an item counts this many more for each byte of memory that it takes: 64 KiB in all.
const COST_PER_BYTE_OF_MEMORY: usize = 16;
/// How many lists, maps, structs, enums and options may be inside one another.
const MAX_DEPTH: usize = 1000;

/// What one decoding has used.
#[derive(Default)]
pub(super) struct Usage {
    /// Rises whenever bytes are taken.
    reads: Cell<usize>,
    empty_items: Cell<usize>,
    depth: Cell<usize>,
}

impl Usage {
    pub(super) fn limit<T>(&self, inner: T) -> Limited<'_, T> {
        Limited { inner, usage: self }
    }

    /// The limit that was passed, if any. postcard's errors cannot carry a text.
    pub(super) fn excess(&self) -> Option<String> {
        if self.empty_items.get() > MAX_EMPTY_ITEMS {
            return Some("it claims too many items that take no bytes".into());
        }
        (self.depth.get() > MAX_DEPTH).then(|| format!("it is nested over {MAX_DEPTH} levels deep"))
    }

    fn nested<T, E: de::Error>(&self, decode: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.depth.update(|depth| depth + 1);
        if self.depth.get() > MAX_DEPTH {
            return Err(E::custom("too deep"));
        }
        decode().inspect(|_| self.depth.update(|depth| depth - 1))
    }

    fn note_read(&self) {
        self.reads.update(|reads| reads + 1);
    }
}

/// A deserializer, a visitor, a seed or an accessor that counts towards a [`Usage`].
pub(super) struct Limited<'a, T> {
    inner: T,
    usage: &'a Usage,
}

/// Writes deserializer methods: first what to note, and then the visitor to pass on.
macro_rules! forward {
    ($wrap:ident: $($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($argument: $type,)*
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            forward!(@$wrap self.$method($($argument,)*) visitor)
        }
    )*};
    // It takes bytes, and has nothing inside it.
    (@leaf $self:ident.$method:ident($($argument:ident,)*) $visitor:ident) => {{
        $self.usage.note_read();
        $self.inner.$method($($argument,)* $visitor)
    }};
    // It takes no bytes of its own.
    (@group $self:ident.$method:ident($($argument:ident,)*) $visitor:ident) => {
        $self.usage.nested(|| $self.inner.$method($($argument,)* $self.usage.limit($visitor)))
    };
    // It takes a tag, and then whatever the tag says.
    (@tagged $self:ident.$method:ident($($argument:ident,)*) $visitor:ident) => {{
        $self.usage.note_read();
        forward!(@group $self.$method($($argument,)*) $visitor)
    }};
    // It takes a length, and then that many items.
    (@list $self:ident.$method:ident() $visitor:ident) => {{
        $self.usage.note_read();
        $self.usage.nested(|| $self.inner.$method(ListVisitor($self.usage.limit($visitor))))
    }};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Limited<'_, D> {
    type Error = D::Error;

    forward! { leaf:
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_identifier() deserialize_any() deserialize_ignored_any()
    }
    forward! { group:
        deserialize_unit()
        deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }
    forward! { tagged:
        deserialize_option()
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
    forward! { list: deserialize_seq() deserialize_map() }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Limited<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_unit<E: de::Error>(self) -> Result<V::Value, E> {
        self.inner.visit_unit()
    }

    fn visit_none<E: de::Error>(self) -> Result<V::Value, E> {
        self.inner.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, some: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.usage.limit(some))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, field: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.usage.limit(field))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, fields: A) -> Result<V::Value, A::Error> {
        self.inner.visit_seq(self.usage.limit(fields))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, variant: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(self.usage.limit(variant))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Limited<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.usage.limit(from))
    }
}

/// The fields of a tuple or a struct, whose number comes from the type and not from the message.
impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.usage.limit(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Limited<'a, A> {
    type Error = A::Error;
    type Variant = Limited<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (tag, variant) = self.inner.variant_seed(seed)?;
        Ok((tag, self.usage.limit(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.usage.limit(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, v: V) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(length, self.usage.limit(v))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, self.usage.limit(visitor))
    }
}

/// The visitor of a list or a map.
struct ListVisitor<'a, V>(Limited<'a, V>);

impl<'de, V: Visitor<'de>> Visitor<'de> for ListVisitor<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.inner.expecting(f)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.inner.visit_seq(Items::new(items, self.0.usage))
    }

    fn visit_map<A: MapAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.inner.visit_map(Items::new(items, self.0.usage))
    }
}

/// The items of a list or a map. It gives no size hint, so memory is taken only for real items.
struct Items<'a, A> {
    inner: A,
    usage: &'a Usage,
    reads_before_item: usize,
    key_memory: usize,
}

impl<'a, A> Items<'a, A> {
    fn new(inner: A, usage: &'a Usage) -> Self {
        Self {
            inner,
            usage,
            reads_before_item: usage.reads.get(),
            key_memory: 0,
        }
    }

    /// Counts the item that has just been decoded, if it took no bytes.
    fn end_item<E: de::Error>(&mut self, memory: usize) -> Result<(), E> {
        let Usage {
            reads, empty_items, ..
        } = self.usage;
        if std::mem::replace(&mut self.reads_before_item, reads.get()) == reads.get() {
            empty_items.update(|count| count + 1 + memory * COST_PER_BYTE_OF_MEMORY);
            if empty_items.get() > MAX_EMPTY_ITEMS {
                return Err(E::custom("too many empty items"));
            }
        }
        Ok(())
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let item = self.inner.next_element_seed(self.usage.limit(seed))?;
        if item.is_some() {
            self.end_item::<A::Error>(size_of::<S::Value>())?;
        }
        Ok(item)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.key_memory = size_of::<S::Value>();
        self.inner.next_key_seed(self.usage.limit(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        let value = self.inner.next_value_seed(self.usage.limit(seed))?;
        self.end_item::<A::Error>(self.key_memory + size_of::<S::Value>())?;
        Ok(value)
    }
}
