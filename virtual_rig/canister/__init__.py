"""The drawings and the nominal physics: all that a detector may know of the canister."""
