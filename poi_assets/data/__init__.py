"""From users' files to the datasets that models are fitted on."""
