"""Many runs side by side: what sfrl-report does."""
