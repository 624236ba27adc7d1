"""Choose where sensors go for the locator, and try the choice on simulated canisters."""
