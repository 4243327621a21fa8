package mask

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/rota/rota/internal/model"
)

// Of returns the mask for all that a job is to hide.
func Of(hidden ...model.Hidden) Mask {
	var texts []string
	for _, h := range hidden {
		texts = append(texts, h.Texts...)
	}
	return New(texts)
}

// Outputs marks as sealed those whose name or value holds one of the secrets. It alters none.
func Outputs(outputs model.Outputs, hidden []model.Hidden) model.Values {
	values, all := outputs.Values(), Of(hidden...)
	for _, h := range hidden {
		one := Of(h)
		for name, value := range values {
			if one.Text(name) != name || !bytes.Equal(one.json(value.JSON), value.JSON) {
				value.Secrets = value.Secrets.With(h.Secret)
				values[name] = value
			}
		}
	}
	for name, value := range values {
		if !value.Sealed() {
			continue
		}
		if masked := all.Text(name); masked != name {
			value.MaskedName = masked
		}
		value.Masked = all.json(value.JSON)
		values[name] = value
	}
	return values
}

// jsonScalar matches a string or a number in valid JSON.
var jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// json hides the secrets in a value, and leaves it valid.
func (m Mask) json(value json.RawMessage) json.RawMessage {
	return jsonScalar.ReplaceAllFunc(value, func(scalar []byte) []byte {
		text := model.Text(scalar)
		if masked := m.Text(text); masked != text {
			return model.JSON(masked)
		}
		return scalar
	})
}
