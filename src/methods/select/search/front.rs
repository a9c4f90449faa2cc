//! The trade-off between merit and size.

use serde::{Deserialize, Serialize};

use crate::methods::select::{Scored, Subset};

/// The subsets that no other beats or equals on both merit and size; of two that tie, the first offered.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Front {
    /// Size and merit both ascend.
    members: Vec<Scored>,
    sizes: Vec<usize>,
}

impl Front {
    pub fn members(&self) -> &[Scored] {
        &self.members
    }

    pub fn offer(&mut self, subset: &Subset, merit: f64) {
        let size = subset.len();
        let no_larger = self.sizes.partition_point(|&other| other <= size);
        if self.members[..no_larger].last().is_some_and(|rival| rival.merit >= merit) {
            return;
        }
        let start = self.sizes.partition_point(|&other| other < size);
        let end = self.members.partition_point(|other| other.merit <= merit);
        self.members.splice(start..end, [Scored { subset: subset.clone(), merit }]);
        self.sizes.splice(start..end, [size]);
    }
}
