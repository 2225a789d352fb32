//! The folders that `identity` and `fuse` write, as the stages after them read them.

mod folder;
mod fused;
mod global;
mod keys;
mod lookup;
pub mod members;
mod ordered;

pub use folder::{Assignment, FORMAT_VERSION, Folder, IdRow, IdentityManifest};
pub(crate) use folder::{IDS, MANIFEST};
pub use fused::{FusedManifest, Provenance};
pub use global::{Id, Namespace, from_base58, to_base58};
pub use keys::{KeyedIri, Keys, mix};
pub use lookup::{ClusterIri, IriIndex};
pub use ordered::OrderedTable;
