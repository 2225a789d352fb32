//! Sums, averages and variances of floats over a frame that slides, such as `ROWS 6 PRECEDING`.
//!
//! DataFusion subtracts each value that leaves the frame, so one infinite or huge value spoils all later rows. Here
//! the frame is a queue made of two stacks, which needs only additions, and constant time for each row on average.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{ScalarValue, not_impl_err};
use datafusion::error::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Statistic {
    Sum,
    Avg,
    Var,
    VarPop,
    Stddev,
    StddevPop,
}

/// The replacement for DataFusion's aggregate of this name, if it needs one.
pub fn replacement(name: &str) -> Option<Arc<AggregateUDF>> {
    let signature = Signature::exact(vec![DataType::Float64], Volatility::Immutable);
    Some(AggregateUDF::new_from_impl(SlidingAggregate { statistic: name.parse().ok()?, signature }).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct SlidingAggregate {
    statistic: Statistic,
    signature: Signature,
}

impl AggregateUDFImpl for SlidingAggregate {
    fn name(&self) -> &str {
        self.statistic.into()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let statistic = self.statistic;
        Ok(Box::new(SlidingFrame { statistic, older: Vec::new(), newer: Vec::new(), of_newer: Moments::default() }))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    sum: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        Self { count: 1.0, sum: value, squares: 0.0 }
    }

    fn plus(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let distance = self.sum / self.count - other.sum / other.count;
        let between = distance * distance * self.count * other.count / count;
        Self { count, sum: self.sum + other.sum, squares: self.squares + other.squares + between }
    }
}

#[derive(Debug)]
struct SlidingFrame {
    statistic: Statistic,
    /// For each older value, the moments of itself and the older values after it. The oldest comes last.
    older: Vec<Moments>,
    /// The other values, in the order in which they came.
    newer: Vec<f64>,
    of_newer: Moments,
}

impl Accumulator for SlidingFrame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in values[0].as_primitive::<Float64Type>().iter().flatten() {
            self.newer.push(value);
            self.of_newer = self.of_newer.plus(Moments::of(value));
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in values[0].null_count()..values[0].len() {
            if self.older.is_empty() {
                let mut moments = Moments::default();
                for value in self.newer.drain(..).rev() {
                    moments = moments.plus(Moments::of(value));
                    self.older.push(moments);
                }
                self.of_newer = Moments::default();
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let Moments { count, sum, squares } = self.older.last().copied().unwrap_or_default().plus(self.of_newer);
        let (least_count, value) = match self.statistic {
            Statistic::Sum => (1.0, sum),
            Statistic::Avg => (1.0, sum / count),
            Statistic::Var => (2.0, squares / (count - 1.0)),
            Statistic::VarPop => (1.0, squares / count),
            Statistic::Stddev => (2.0, (squares / (count - 1.0)).sqrt()),
            Statistic::StddevPop => (1.0, (squares / count).sqrt()),
        };
        Ok((count >= least_count).then_some(value).into())
    }

    fn size(&self) -> usize {
        self.older.capacity() * size_of::<Moments>() + self.newer.capacity() * size_of::<f64>()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        not_impl_err!("a sliding frame is not divided among threads")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }
}
