package mask

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rota/rota/internal/model"
)

func hiding(name string, texts ...string) model.Hidden {
	return model.Hidden{Secret: model.SecretRef{Name: name}, Texts: texts}
}

func TestOutputsAreSealedWithTheSecretsThatTheyHold(t *testing.T) {
	outputs := model.Outputs{
		"n": []byte(`{"pin":12345,"text":["x a\u0022b"],"other":1.50}`), "pin12345": []byte(`1`), "rows": []byte(`7`),
	}
	values := Outputs(outputs, []model.Hidden{hiding("PIN", "12345"), hiding("QUOTE", `a"b`), hiding("UNUSED", "zebra")})
	require.Equal(t, outputs, values.Plain())
	require.Equal(t, model.Outputs{"n": []byte(`{"pin":"***","text":["x ***"],"other":1.50}`), "pin***": []byte(`1`), "rows": []byte(`7`)}, values.Shown())
	require.Equal(t, model.SecretRefs{{Name: "PIN"}, {Name: "QUOTE"}}, values["n"].Secrets)
	require.Equal(t, model.SecretRefs{{Name: "PIN"}}, values["pin12345"].Secrets)
	require.False(t, values["rows"].Sealed())
	require.Equal(t, []string{"12345", `a"b`}, Covered(values["n"]))
}

func TestAComputedValueShowsOnlyWhatItsProbeConfirms(t *testing.T) {
	for _, c := range []struct{ plain, probe, shown, covered string }{
		{`"OUT/ETL/X"`, `"OUT/***/X"`, `"OUT/***/X"`, "ETL"},
		{`"out"`, `"out"`, `"out"`, ""},
		{`"et"`, `"**"`, `"***"`, "et"},
		{`""`, `"x"`, `"***"`, ""},
		{`"aba"`, `"ab***ba"`, `"***"`, "aba"},
		{`20`, `13`, `"***"`, "20"},
		{`true`, `false`, `"***"`, ""},
		{`null`, ``, `"***"`, ""},
		{`["a","etl",1.50]`, `["a","***",1.50]`, `["a","***",1.50]`, "etl"},
		{`["pa","ss"]`, `["***"]`, `["***","***"]`, "pa ss"},
		{`[{"a":"pa"}]`, ``, `["***"]`, "pa"},
		{`{"etl_a":1,"etl_b":2,"c":3}`, `{"***_a":1,"***_b":2,"c":3}`, `{"***_a":1,"***_b":2,"c":3}`, "etl"},
		{`{"et":"l"}`, `{"**":"*"}`, `{"***":"***"}`, "et l"},
	} {
		value := model.Value{JSON: []byte(c.plain), Secrets: model.SecretRefs{{}}, Masked: Computed([]byte(c.plain), []byte(c.probe))}
		require.Equal(t, c.shown, string(value.Masked), c.plain)
		require.Equal(t, c.covered, strings.Join(Covered(value), " "), c.plain)
	}
}

func TestWhatIsCoveredHidesAValueWithoutItsSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret, text := rapid.StringMatching("[ab/]{1,4}").Draw(t, "secret"), rapid.StringMatching("[abc/]{0,20}").Draw(t, "text")
		value := Outputs(model.Outputs{"x": model.JSON(text)}, []model.Hidden{hiding("S", secret)})["x"]
		require.True(t, Fits(text, value.ShownText()))
		left := strings.ReplaceAll(Of(Within(value)...).Text(text), Stars, "")
		require.LessOrEqual(t, len(left), len(strings.ReplaceAll(value.ShownText(), Stars, "")))
	})
}
