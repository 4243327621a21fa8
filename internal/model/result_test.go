package model

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rota/rota/internal/text/excerpt"
)

func TestAPreviewIsNeverOverItsLimit(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{"x", "é", "日", "<", `"`, "\x01", "\u2028"}).Draw(t, "piece")
		return strings.Repeat(piece, rapid.SampledFrom([]int{0, 1, 7, 40, 300, 3000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		outputs := Outputs{}
		for range rapid.IntRange(1, 60).Draw(t, "outputs") {
			name := rapid.OneOf(rapid.StringMatching(`[a-z_]{1,20}`), text).Draw(t, "name")
			outputs[name] = JSON(text.Draw(t, "value"))
			if rapid.Bool().Draw(t, "in a list") {
				outputs[name] = json.RawMessage("[" + string(outputs[name]) + "]")
			}
		}
		limit := rapid.SampledFrom([]int{MaxPartPreview, MaxPreview}).Draw(t, "limit")
		encoded, err := json.Marshal(outputs.Preview(limit)) // As Temporal's converter does.
		require.NoError(t, err)
		require.LessOrEqual(t, len(encoded), limit)
	})
}

func TestAPreviewKeepsSmallValuesWholeAndCountsThoseLeftOut(t *testing.T) {
	outputs := Outputs{"big": JSON(strings.Repeat("x", 5000)), "list": JSON([]int{1, 2}), "rows": JSON(7)}
	preview := outputs.Preview(MaxPreview)
	require.Equal(t, outputs["list"], preview["list"])
	require.Equal(t, outputs["rows"], preview["rows"])
	require.Contains(t, Text(preview["big"]), "xxx"+excerpt.Mark)

	outputs[strings.Repeat("z", MaxPreview)] = JSON(1)
	require.Equal(t, "1 more", Text(outputs.Preview(MaxPreview)[excerpt.Mark]))
}

func TestAResultFitsHoweverMuchOfItHasToBeEscaped(t *testing.T) {
	line := strings.Repeat("\x01", 200)
	fitted := Result{Reason: line, Log: []string{line, line, "last " + line}}.Fit(MaxPartPreview)
	require.LessOrEqual(t, encodedSize(fitted.Reason), MaxPartPreview)
	require.Len(t, fitted.Log, 1)
	require.LessOrEqual(t, encodedSize(fitted.Log[0]), MaxPartPreview)
	require.Contains(t, fitted.Log[0], "last ")
}
