# No logs. The run still writes its checkpoint and result.json.
{}
