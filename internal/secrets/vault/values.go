package vault

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/rota/rota/internal/model"
)

// A row stores its values in two columns: what may be shown of them all, and the sealed ones, encrypted.
// So whatever shows, sends or copies a row without a vault gives no secret away.

// valuesLabel is one for all rows, since a run's parameters are sealed before it has an ID.
const valuesLabel = "values"

// SealValues gives the two columns. The second is nil if no value is sealed.
func (v *Vault) SealValues(values model.Values) (shown model.Outputs, column []byte) {
	sealed := maps.Clone(values)
	if maps.DeleteFunc(sealed, func(_ string, value model.Value) bool { return !value.Sealed() }); len(sealed) > 0 {
		column = v.Seal(valuesLabel, model.JSON(sealed))
	}
	return values.Shown(), column
}

// OpenValues puts the two columns together again. If it cannot, that is a model.ErrInvalid.
func (v *Vault) OpenValues(shown model.Outputs, column []byte) (model.Values, error) {
	if len(column) == 0 {
		return shown.Values(), nil
	}
	var values model.Values
	plain, err := v.Open(valuesLabel, column)
	if err == nil {
		err = json.Unmarshal(plain, &values)
	}
	if err != nil {
		return nil, model.Refuse(model.ErrInvalid, "a sealed value cannot be read: %v", err)
	}
	standIns := values.Shown()
	for name, value := range shown {
		if _, stands := standIns[name]; !stands {
			values[name] = model.Value{JSON: value}
		}
	}
	return values, nil
}

// SealValue gives the encrypted column for a single value, or nil if that is not sealed.
func (v *Vault) SealValue(value model.Value) []byte {
	_, column := v.SealValues(model.Values{"": value})
	return column
}

// OpenValue is the inverse of SealValue.
func (v *Vault) OpenValue(shown json.RawMessage, column []byte) (model.Value, error) {
	values, err := v.OpenValues(model.Outputs{"": shown}, column)
	return values[""], err
}

// Params gives a run's parameters, the sealed ones included.
func (v *Vault) Params(run model.Run) (model.Values, error) {
	return v.OpenValues(run.Params.Outputs(), run.SealedParams)
}

// SetParams is the inverse of Params.
func (v *Vault) SetParams(run *model.Run, params model.Values) {
	shown, column := v.SealValues(params)
	run.Params, run.SealedParams = shown.Params(), column
}

// Digest tells lists of texts apart. It may be stored: without the key, no guess can be tried against it.
func (v *Vault) Digest(texts ...string) string {
	mac := hmac.New(sha256.New, v.digestKey)
	for _, text := range texts {
		_, _ = fmt.Fprint(mac, len(text), ":", text) // A hash takes every write.
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
