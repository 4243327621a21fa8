package model

import "database/sql/driver"

// Fingerprint stands for a request or an item, so that it can be compared with a later one. It holds keyed digests.
type Fingerprint struct {
	// Exact is of the thing itself, and Masked of it with stars for secrets.
	Exact  string `json:"exact,omitempty"`
	Masked string `json:"masked,omitempty"`
	// Secrets is of the versions of the secrets that went into it.
	Secrets string `json:"secrets,omitempty"`
	// Headers is of a request's headers. They never change its key, but can tell two items apart.
	Headers string `json:"headers,omitempty"`
}

// IsZero reports whether nothing is known.
func (f Fingerprint) IsZero() bool { return f.Exact == "" }

// Same reports whether two are alike, or differ only by a secret that has been changed.
func (f Fingerprint) Same(other Fingerprint) bool {
	return !f.IsZero() && (f.Exact == other.Exact || f.Masked == other.Masked && f.Secrets != other.Secrets)
}

// Value implements driver.Valuer.
func (f Fingerprint) Value() (driver.Value, error) { return jsonColumn(f) }

// Scan implements sql.Scanner.
func (f *Fingerprint) Scan(column any) error { return scanJSON(column, f) }

// Idempotency is a part's key, and what it was used for. It is zero for a script or a handler that was never retried by hand.
type Idempotency struct {
	Key string `json:"key,omitempty"`
	// Fixed says that an attempt has been given Key. Until then, what the attempt turns out to send may change it.
	Fixed bool   `json:"fixed,omitempty"`
	Why   KeyWhy `json:"why,omitempty"`
	// Replaces is the key under which it succeeded with another request.
	Replaces string      `json:"replaces,omitempty"`
	Request  Fingerprint `json:"request,omitzero"`
}

// Value implements driver.Valuer.
func (i Idempotency) Value() (driver.Value, error) { return jsonColumn(i) }

// Scan implements sql.Scanner.
func (i *Idempotency) Scan(column any) error { return scanJSON(column, i) }

// KeyWhy is why a part has the key that it has, if its log is to say so.
type KeyWhy string

// The reasons for a key.
const (
	KeySame    KeyWhy = "same"     // Its request has succeeded before.
	KeyUnknown KeyWhy = "unknown"  // It has succeeded before, and there is no record of with what request.
	KeyInDoubt KeyWhy = "in doubt" // Another request has failed under it, and may yet have arrived.
	KeyChanged KeyWhy = "changed"
	KeyNewItem KeyWhy = "new item"
	KeyRenewed KeyWhy = "renewed"
)

// KeyStatus says whether a part can be given a used key.
type KeyStatus string

// The statuses of a used key.
const (
	KeyFree     KeyStatus = "free"
	KeyProposed KeyStatus = "proposed" // The item that had it is to run again.
	KeyTaken    KeyStatus = "taken"
	KeyRetired  KeyStatus = "retired" // A changed request has succeeded in its place.
)

// UsedKey is an idempotency key that a part had before a retry, which may split its step anew.
type UsedKey struct {
	RunID  string    `db:"run_id"`
	Step   string    `db:"step"`
	Key    string    `db:"idempotency_key"`
	Status KeyStatus `db:"status"`

	// These are of the last part that had it, and Seq of the retry that found it there.
	Seq     int64       `db:"seq"`
	Part    int         `db:"part"`
	Subject Fingerprint `db:"subject"` // Its item or shard.

	Succeeded bool `db:"succeeded"`
	// The request that succeeded, or else the last one.
	Exact   string `db:"exact"`
	Masked  string `db:"masked"`
	Secrets string `db:"secrets"`
	Headers string `db:"headers"`

	Replaces string `db:"replaces"`
	Called   string `db:"called"`
}

// Request gives what was sent under the key.
func (k UsedKey) Request() Fingerprint { return Fingerprint{k.Exact, k.Masked, k.Secrets, k.Headers} }

// SetRequest is the inverse of Request.
func (k *UsedKey) SetRequest(f Fingerprint) {
	k.Exact, k.Masked, k.Secrets, k.Headers = f.Exact, f.Masked, f.Secrets, f.Headers
}

// BodyFile is the file that an http step sends, which only its worker can read.
type BodyFile struct {
	Path string `json:"path"`
	// Request is of all the rest.
	Request Fingerprint `json:"request"`
}

// KeyRequest asks for the idempotency key of a job that has a BodyFile.
type KeyRequest struct {
	Ticket  Ticket      `json:"ticket"`
	Request Fingerprint `json:"request"`
	// The digests of the file, as it is and with the job's secrets masked.
	Exact  string `json:"exact"`
	Masked string `json:"masked"`
}

// KeyAnswer is an attempt's idempotency key, and what its log is to say of it.
type KeyAnswer struct {
	Key  string `json:"key"`
	Note string `json:"note,omitempty"`
}
