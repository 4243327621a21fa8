package ignore_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/project/ignore"
)

// ignored is what a walk of the tree would find.
func ignored(rules ignore.Rules, file string) bool {
	for name := file; name != "."; name = path.Dir(name) {
		if out, _ := rules.Match(name, name != file); out {
			return true
		}
	}
	return false
}

func TestTheRulesAreGits(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	git := func(args ...string) string {
		command := exec.Command("git", args...)
		command.Dir, command.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		output, err := command.Output()
		require.NoError(t, err)
		return string(output)
	}
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	git("init", "-q")
	var files []string
	for _, folder := range []string{"", "a/", "a/a/", "a/b/", "a/b/a/", "b/", "b/ab/"} {
		for _, name := range []string{"c", "ac", "c.log", "#c", "!c", "c ", "[c]", "{c}", "C", "-"} {
			files = append(files, folder+name)
			write(folder+name, "")
		}
	}
	parts := strings.Fields(`a a b c c ab * * * ** ** ? ?c *.log a* *c [a-c] [!a] [^c]c []c] [[:upper:]] [a-] a[.-0]c [c \#c #c \!c \[c] {c} {a,c} c\ a**c \`)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		var rules ignore.Rules
		var all string
		for _, folder := range []string{".", "a"} {
			var text string
			for range random.IntN(5) {
				text += pick("", "", "!") + pick("", "", "/") + pick(parts...)
				for random.IntN(3) == 0 {
					text += "/" + pick(parts...)
				}
				text += pick("", "", "", "/", " ", `\ `) + pick("\n", "\r\n")
			}
			write(folder+"/.gitignore", text)
			rules, all = rules.With(folder, text), all+folder+":\n"+text
		}
		kept := "\x00" + git("ls-files", "-z", "--others", "--exclude-standard")
		for _, file := range files {
			require.Equal(t, !strings.Contains(kept, "\x00"+file+"\x00"), ignored(rules, file), "%q under %q", file, all)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add("/a/**/[!b-d]?\\ \n!*.[[:alpha:]]/", "a/x/ab")
	f.Fuzz(func(t *testing.T, text, name string) {
		rules := ignore.Rules{}.With(".", text)
		_, matched := rules.With(".", "!*").Match(name, false)
		require.True(t, matched)
		rules.Match(name, true)
	})
}
