//! The message of release 0.1.0, which has one sum and does not say which task computed it.

use accumulus::protocol::{Message, Portable, WireError};
use accumulus::value::{Computation, Double, Latest, Long, PerPartition, Value};
use serde::{Deserialize, Serialize};

use crate::measures::{Measured, Measures};
use crate::sum::{Floats, Sum};

pub(crate) fn decode(message: &[u8]) -> Result<Latest<Measures>, WireError> {
    let mut update = Latest::default();
    for (partition, Numbers((ints, floats))) in PerPartition::decode(message)?.iter() {
        let mut sum = Sum::default();
        sum.add_int(ints.sum().into());
        if !floats.is_zero() {
            let mut exact = Floats::default();
            exact.add(floats.sum());
            sum.add_floats(&exact);
        }
        let measured = Measured {
            count: ints.count() + floats.count(),
            sum,
            ..Measured::default()
        };
        update.add((partition, Computation::new(0, 0), Measures(vec![measured])));
    }
    Ok(update)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Numbers((Long, Double));

impl Value for Numbers {
    type Input = Self;

    fn add(&mut self, other: Self) {
        self.merge(&other);
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    fn is_zero(&self) -> bool {
        self.0.is_zero()
    }
}

impl Portable for Numbers {
    fn type_name() -> String {
        "python-numbers".into()
    }
}
