//! Makes a DataFusion function of a plain Rust function over arrays.

use std::hash::{Hash, Hasher};

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

/// A function that takes arguments of any types, and casts them itself.
#[derive(Debug)]
pub struct Native {
    pub name: &'static str,
    arguments: usize,
    returns: fn(&[DataType]) -> DataType,
    compute: fn(&[ArrayRef]) -> Result<ArrayRef>,
}

impl Native {
    pub const fn new(
        name: &'static str,
        arguments: usize,
        returns: fn(&[DataType]) -> DataType,
        compute: fn(&[ArrayRef]) -> Result<ArrayRef>,
    ) -> Self {
        Self { name, arguments, returns, compute }
    }

    pub fn udf(&'static self) -> ScalarUDF {
        ScalarUDF::new_from_impl(Registered(self, Signature::any(self.arguments, Volatility::Immutable)))
    }
}

#[derive(Debug)]
struct Registered(&'static Native, Signature);

impl PartialEq for Registered {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for Registered {}

impl Hash for Registered {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.name.hash(hasher);
    }
}

impl ScalarUDFImpl for Registered {
    fn name(&self) -> &str {
        self.0.name
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok((self.0.returns)(arguments))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = call.args.into_iter().map(|value| value.into_array(call.number_rows));
        (self.0.compute)(&arrays.collect::<Result<Vec<_>>>()?).map(ColumnarValue::Array)
    }
}
