//! Tuples of up to eight values, which are added to, sent and read as one.

use super::{MergeError, Value};

/// `value` with `other` merged in, or `None` if that cannot fail and so can be done in place.
fn merged_copy<V: Value>(value: &V, other: &V) -> Result<Option<V>, MergeError> {
    if !V::MAY_REFUSE {
        return Ok(None);
    }
    let mut copy = value.clone();
    copy.try_merge(other)?;
    Ok(Some(copy))
}

macro_rules! tuple {
    ($($member:ident $index:tt),+) => {
        impl<$($member: Value),+> Value for ($($member,)+) {
            type Input = ($($member::Input,)+);

            const MAY_REFUSE: bool = $($member::MAY_REFUSE)||+;

            #[inline]
            fn add(&mut self, input: Self::Input) {
                $(self.$index.add(input.$index);)+
            }

            fn merge(&mut self, other: &Self) {
                $(self.$index.merge(&other.$index);)+
            }

            fn is_zero(&self) -> bool {
                $(self.$index.is_zero())&&+
            }

            /// If one member refuses, none is merged. Otherwise a ledger would count the others
            /// twice when the partition comes again.
            fn try_merge(&mut self, other: &Self) -> Result<(), MergeError> {
                let copies = ($(merged_copy(&self.$index, &other.$index)?,)+);
                $(match copies.$index {
                    Some(merged) => self.$index = merged,
                    None => self.$index.merge(&other.$index),
                })+
                Ok(())
            }

            fn reset(&mut self) {
                $(self.$index.reset();)+
            }
        }
    };
}

macro_rules! for_each_size {
    ($implement:ident) => {
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
pub(crate) use for_each_size;

for_each_size!(tuple);
