package protocol

// RetryRequest says what to run again besides what failed.
type RetryRequest struct {
	From    string `json:"from,omitempty" doc:"Also run this step again, in full, and all that follows it."`
	Latest  bool   `json:"latest,omitempty" doc:"Use the DAG's newest version, not the run's own."`
	NewKeys bool   `json:"new_keys,omitempty" doc:"Give all that runs again new idempotency keys, so that receivers take it as new work."`
}

// KeysNote says what the retry does with idempotency keys.
func (r RetryRequest) KeysNote() string {
	if r.NewKeys {
		return "what runs again gets new idempotency keys"
	}
	return "what runs again keeps its idempotency key, except an http request that has changed since it succeeded"
}

// Answer is a person's reply to an approval.
type Answer struct {
	Reject  bool   `json:"reject,omitempty"`
	Comment string `json:"comment,omitempty" maxLength:"4096"`
}

// Justification says why a person overrules a result.
type Justification struct {
	Reason string `json:"reason" maxLength:"4096"`
}
