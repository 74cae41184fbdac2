"""The photo page and its check API, as a Lambda function behind a Function URL."""
