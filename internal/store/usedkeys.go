package store

import "github.com/rota/rota/internal/model"

var usedKeys = newTable[model.UsedKey]("used_keys", "run_id", "step", "idempotency_key")

const usedKeysOfStep = `SELECT * FROM used_keys WHERE run_id = ? AND step = ?`

// UsedKey finds a key that a step had before a retry.
func (r *Reader) UsedKey(run, step, key string) (model.UsedKey, bool, error) {
	return first[model.UsedKey](r, usedKeysOfStep+` AND idempotency_key = ?`, run, step, key)
}

// UsedKeys lists the keys that a step had before its retries.
func (r *Reader) UsedKeys(run, step string) ([]model.UsedKey, error) {
	return all[model.UsedKey](r, usedKeysOfStep, run, step)
}

// StepsWithKeys names the steps of a run that have parts or used keys.
func (r *Reader) StepsWithKeys(run string) ([]string, error) {
	return all[string](r, `SELECT step FROM parts WHERE run_id = ? UNION SELECT step FROM used_keys WHERE run_id = ?`, run, run)
}

const forRequest = usedKeysOfStep + ` AND masked = ? AND (exact = ? OR secrets <> ?)`

// KeysOfRequest lists some of the keys, retired ones aside, under which a step sent the same request.
func (r *Reader) KeysOfRequest(run, step string, f model.Fingerprint, limit int) ([]model.UsedKey, error) {
	return all[model.UsedKey](r, forRequest+` AND status <> 'retired' LIMIT ?`, run, step, f.Masked, f.Exact, f.Secrets, limit)
}

// SpareKeyOfRequest finds a key that no part has taken, under which a step sent the same request with the same headers.
func (r *Reader) SpareKeyOfRequest(run, step string, f model.Fingerprint) (model.UsedKey, bool, error) {
	return first[model.UsedKey](r, forRequest+` AND headers = ? AND status IN ('free', 'proposed') ORDER BY status LIMIT 1`,
		run, step, f.Masked, f.Exact, f.Secrets, f.Headers)
}

// SaveUsedKeys adds or replaces keys of a run.
func (tx *Tx) SaveUsedKeys(run string, keys []model.UsedKey) error {
	for _, key := range keys {
		key.RunID = run
		if err := usedKeys.save(tx, key); err != nil {
			return err
		}
	}
	return nil
}

// ForgetUsedKeys drops those of a step.
func (tx *Tx) ForgetUsedKeys(run, step string) error {
	return tx.exec(`DELETE FROM used_keys WHERE run_id = ? AND step = ?`, run, step)
}
