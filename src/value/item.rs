use std::time::Duration;

use super::NamedItem;

/// A type with a stable name, which a [`Min`](super::Min), [`Max`](super::Max),
/// [`Counts`](super::Counts) or [`Sample`](super::Sample) of it needs in order to travel.
///
/// Numbers, `bool`, `char`, `String` and `Duration` have one, and so do options, vectors and tuples
/// of up to four items. This trait is sealed: for a type of your own, implement [`NamedItem`].
pub trait Item: sealed::Named {}

impl<T: sealed::Named> Item for T {}

pub(crate) mod sealed {
    pub trait Named {
        fn item_name() -> String;
    }
}

impl<T: NamedItem> sealed::Named for T {
    fn item_name() -> String {
        T::NAME.into()
    }
}

/// Names each type as it is written here, so no change in the compiler changes a message.
macro_rules! plain {
    ($($item:ident)*) => {$(
        impl sealed::Named for $item {
            fn item_name() -> String {
                stringify!($item).into()
            }
        }
    )*};
}

plain!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char String Duration);

impl<T: Item> sealed::Named for Option<T> {
    fn item_name() -> String {
        format!("Option<{}>", T::item_name())
    }
}

impl<T: Item> sealed::Named for Vec<T> {
    fn item_name() -> String {
        format!("Vec<{}>", T::item_name())
    }
}

macro_rules! tuple {
    ($($member:ident),+) => {
        impl<$($member: Item),+> sealed::Named for ($($member,)+) {
            fn item_name() -> String {
                format!("({})", [$($member::item_name()),+].join(", "))
            }
        }
    };
}

tuple!(A, B);
tuple!(A, B, C);
tuple!(A, B, C, D);
