package manifest

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func file(path, content string) File {
	f, _ := Describe(path, 0o644, strings.NewReader(content))
	return f
}

func TestAManifestThatCouldLeaveItsFolderIsRefused(t *testing.T) {
	setuid := file("a", "")
	setuid.Mode |= os.ModeSetuid
	for fault, m := range map[string]Manifest{
		"not one within":    {file("../a", "")},
		`"/a" is not one`:   {file("/a", "")},
		"control character": {file("a\nb", "")},
		"not UTF-8":         {file("a\xff", "")},
		"too long":          {file(strings.Repeat("a", 256), "")},
		"listed twice":      {file("a", ""), file("a", "")},
		"a/b is below a":    {{Path: "a", Link: "c"}, file("a-", ""), file("a/b", "")},
		`form: "../../b"`:   {{Path: "a/l", Link: "../../b"}},
		`form: "here/.."`:   {{Path: "here", Link: "."}, {Path: "up", Link: "here/.."}},
		"no proper hash":    {{Path: "a", Hash: "../../secrets.key"}},
		"size and mode":     {setuid},
		"the most is 20000": make(Manifest, MaxFiles+1),
	} {
		require.ErrorContains(t, m.Check(), fault)
	}
	require.NoError(t, Manifest{{Path: "a/l", Link: "../b"}, file("b", "x"), {Path: "c", Dir: true}, file("c/d", "")}.Check())
}

func TestNoChainOfAcceptedLinksLeadsOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pathOf := func(names ...string) string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		return strings.Join(parts, "/")
	}
	for accepted := 0; accepted < 100; {
		m := make(Manifest, 3)
		for i := range m {
			m[i] = File{Path: pathOf("a", "b"), Link: pathOf("a", "b", "..", "..", ".")}
		}
		if m.Sort(); m.Check() != nil {
			continue
		}
		accepted++
		root, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		for _, f := range m {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, f.Path)), 0o700))
			require.NoError(t, os.Symlink(f.Link, filepath.Join(root, f.Path)))
		}
		for _, f := range m {
			if target, err := filepath.EvalSymlinks(filepath.Join(root, f.Path)); err == nil {
				require.True(t, strings.HasPrefix(target+"/", root+"/"), "%v", m)
			}
		}
	}
}

func TestWrongContentNeverComesToItsEnd(t *testing.T) {
	f := file("a", "content")
	require.NoError(t, iotest.TestReader(f.Verified(strings.NewReader("content and the next")), []byte("content")))
	got, err := io.ReadAll(f.Verified(iotest.OneByteReader(strings.NewReader("Content"))))
	require.ErrorIs(t, err, ErrMismatch)
	require.Equal(t, "Conten", string(got))
	_, err = io.ReadAll(f.Verified(strings.NewReader("con")))
	require.ErrorIs(t, err, ErrCutShort)
}

func TestANumberGoesBeforeTheWholeEnding(t *testing.T) {
	for name, want := range map[string]string{"a.b/part.csv.gz": "a.b/part-00012.csv.gz", "a.b/sum": "a.b/sum-00012", ".done": ".done-00012"} {
		require.Equal(t, want, Numbered(name, 12))
		require.True(t, IsNumbered(want, name))
		require.False(t, IsNumbered(strings.Replace(want, "000", "", 1), name))
	}
}
