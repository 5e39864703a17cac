"""Many runs, gathered: tables and the audit."""
