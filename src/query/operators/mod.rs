//! Replacements for those of DataFusion's operators that would not stay within the memory limit.
//!
//! Each takes the place of the original in a finished plan, and keeps its columns, partitions and order.

mod divide;
mod join;
mod pool;
mod rank;
mod runs;
mod sort;
mod streams;
mod window;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::execution_plan::{ChildrenPropertiesMode, ReplaceChildrenOptions};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};

pub use pool::QueryPool;
pub use streams::execution_error;
use streams::{PlanStep, StepPartition};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Join,
    Sort,
    Rank,
    Window,
}

impl Operator {
    fn replacing(step: &PlanStep) -> Option<Self> {
        let fits = [
            (Self::Join, join::replaces(step)),
            (Self::Sort, sort::replaces(step)),
            (Self::Rank, rank::replaces(step)),
            (Self::Window, window::replaces(step)),
        ];
        fits.into_iter().find_map(|(operator, fits)| fits.then_some(operator))
    }

    /// The percentage of a query's memory that all operators of this kind divide among them.
    /// Groups can use whatever is not reserved.
    fn percent_of_memory(self) -> usize {
        match self {
            Self::Join | Self::Window => 60,
            Self::Sort => 20,
            Self::Rank => 0,
        }
    }
}

/// Replaces the operators of a plan that may hold `memory` bytes in all, and may write to `scratch`.
pub fn replace(plan: PlanStep, memory: usize, scratch: &Path) -> Result<PlanStep> {
    let plan = transform(plan, &mut sort::unite_merged_sorts)?;
    let mut partitions = Vec::new();
    let plan = transform(plan, &mut |step| {
        let count = step.output_partitioning().partition_count();
        partitions.extend(std::iter::repeat_n(Operator::replacing(step), count));
        None
    })?;
    transform(plan, &mut |step| {
        let operator = Operator::replacing(step)?;
        let of_same_kind = partitions.iter().filter(|other| **other == Some(operator)).count().max(1);
        let budget = memory / 100 * operator.percent_of_memory() / of_same_kind;
        Some(Arc::new(ReplacedStep { original: step.clone(), operator, budget, scratch: scratch.into() }))
    })
}

/// Visits each step after its inputs, and puts in its place whatever `replacement` gives.
fn transform(plan: PlanStep, replacement: &mut dyn FnMut(&PlanStep) -> Option<PlanStep>) -> Result<PlanStep> {
    let replace = |step| Ok(replacement(&step).map_or(Transformed::no(step), Transformed::yes));
    Ok(plan.transform_up(replace)?.data)
}

#[derive(Debug)]
struct ReplacedStep {
    original: PlanStep,
    operator: Operator,
    /// The bytes that each partition may hold.
    budget: usize,
    scratch: PathBuf,
}

impl DisplayAs for ReplacedStep {
    fn fmt_as(&self, format: DisplayFormatType, out: &mut fmt::Formatter) -> fmt::Result {
        self.original.fmt_as(format, out)
    }
}

impl ExecutionPlan for ReplacedStep {
    fn name(&self) -> &str {
        self.original.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&PlanStep> {
        self.original.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.original.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<PlanStep>) -> Result<PlanStep> {
        let options = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute);
        let original = self.original.clone().replace_children(children, options)?;
        Ok(Arc::new(Self { original, scratch: self.scratch.clone(), ..*self }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let reservation = MemoryConsumer::new(self.name()).register(context.memory_pool());
        let work = StepPartition {
            step: self.original.clone(),
            partition,
            budget: self.budget,
            reservation,
            scratch: self.scratch.clone(),
            context,
        };
        match self.operator {
            Operator::Join => join::run(work),
            Operator::Sort => sort::run(work),
            Operator::Rank => rank::run(work),
            Operator::Window => window::run(work),
        }
    }
}
