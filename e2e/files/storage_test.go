package files

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/rclonetest"
)

var largeMiB = flag.Int("large", 300, "the size in MiB of the file that is to pass in flat memory")

const handOver = `
params: {text: {default: hello}}
steps:
  make: {run: printf %s "$PARAM_TEXT" > a.txt, produces: a.txt}
  use: {needs: make, run: cat a.txt lib.txt}
`

func TestFilesGoWithTheirRunsAndComeBackWithABackup(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "lib.txt", "shipped", "kept.yaml", handOver, "brief.yaml", "retention: 1s\n"+handOver)
	kept := run(s.User, "kept", model.Succeeded).ID
	before := len(objects(t, s.Path("data/files")))
	for _, text := range []string{"only here", "shipped", "hello"} {
		run(s.User, "brief", model.Succeeded, "-p", "text="+text)
	}
	rotatest.Eventually(t, "only the last run is left, and what others use", func() bool {
		return len(s.Runs("brief")) == 1 && len(objects(t, s.Path("data/files"))) == before
	})

	s.Rota("backup", "backup.tar.gz")
	s.Stop()
	require.NoError(t, os.RemoveAll(s.Path("data")))
	s.Rota("restore", "backup.tar.gz")
	s.Start()
	require.Equal(t, "hello", s.Rota("files", kept, "a.txt"))
	s.Rota("resume", "--restored")
	require.Equal(t, "helloshipped", s.Rota("logs", run(s.User, "kept", model.Succeeded).ID, "use"))
}

func TestDamagedContentIsNeverHandedOut(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "lib.txt", "shipped", "job.yaml", `
steps:
  make: {run: head -c 1000000 /dev/zero > big, produces: big}
  ask: {needs: make, approve: Go?}
  use: {needs: ask, group: etl, run: wc -c big lib.txt}
`)
	id := s.Rota("trigger", "job")
	s.AwaitStep(id, "ask", model.Waiting)
	for _, object := range objects(t, s.Path("data/files")) {
		content, err := os.ReadFile(object)
		require.NoError(t, err)
		content[len(content)-1]++
		require.NoError(t, os.WriteFile(object, content, 0o600))
	}
	require.Contains(t, s.Fails("files", id, "big", "-o", "saved"), "broke off")
	require.Contains(t, s.Fails("files", id, "big", "-o", "saved"), "damaged")
	require.NoFileExists(t, s.Path("saved"))
	worker(s, "etl", "w")
	s.Rota("approve", id, "ask")
	require.Contains(t, s.Await(id, model.Failed).Step("use").Reason, "the content of big is missing from the server's storage, or damaged there")

	s.Rota("retry", id, "--from", "make")
	s.AwaitStep(id, "ask", model.Waiting)
	s.Rota("approve", id, "ask")
	require.Contains(t, s.Await(id, model.Failed).Step("use").Reason, "the content of lib.txt is missing")
	apply(s.User)
	s.Rota("retry", id)
	s.Await(id, model.Succeeded)
}

func TestAServerMovesToS3AndDoesNotStartWithoutItsFiles(t *testing.T) {
	t.Parallel()
	bucket := rclonetest.S3(t)
	u := rotatest.NewUser(t).With(bucket.Env()...)
	s := u.Serve()
	apply(u, "lib.txt", "shipped", "job.yaml", handOver)
	id := run(u, "job", model.Succeeded).ID
	s.Stop()
	serve := func(args ...string) string {
		return u.Fails(append([]string{"serve", "--listen", rotatest.FreeAddress(t)}, args...)...)
	}
	require.Contains(t, serve("--storage", "/mnt/files"), "--storage must be like s3://BUCKET")
	require.Contains(t, serve("--storage", "s3://absent"), "cannot write, read and delete in s3://absent")

	s = u.Serve("--storage", bucket.URL+"/rota")
	require.NoError(t, os.RemoveAll(u.Path("data/files")))
	require.Equal(t, "hello", u.Rota("files", id, "a.txt"))
	require.Equal(t, "newshipped", u.Rota("logs", run(u, "job", model.Succeeded, "-p", "text=new").ID, "use"))
	s.Stop()
	require.Contains(t, serve(), "this server's files are in s3://bucket/rota, and the data folder lacks some")

	u.Serve("--storage", bucket.URL+"/other", "--adopt-storage")
	require.Contains(t, u.Fails("files", id, "a.txt"), "missing from the server's storage")
	apply(u)
	run(u, "job", model.Succeeded)
}

func TestAClusterNeedsS3AndEachServerHasAllItsFiles(t *testing.T) {
	t.Parallel()
	bucket := rclonetest.S3(t)
	c := rotatest.NewUser(t).With(bucket.Env()...).StartCluster(1)
	require.Contains(t, c.Servers[0].Output(), "--storage s3://")
	require.Contains(t, c.Fails("apply", write(c.User, "lib.txt", "shipped", "job.yaml", "defaults: {group: etl}\n"+handOver)), "--storage s3://")
	c.Servers[0].Stop()

	c = c.Servers[0].StartClusterOn(c.Postgres, c.Temporal, 2, "--storage", bucket.URL)
	apply(c.User)
	first := rotatest.AwaitWorker(c.With("ROTA_SCRATCH="+c.Path("first")).WorkerCommand("etl", "first")())
	id := run(c.User, "job", model.Succeeded).ID
	first.Stop()
	c.Servers[0].Kill()
	rotatest.AwaitWorker(c.With("ROTA_SCRATCH="+c.Path("second"), "ROTA_SERVER="+c.Servers[1].URL).WorkerCommand("etl", "second")())
	c.Rota("retry", id, "--from", "use")
	c.Await(id, model.Succeeded)
	require.Equal(t, "hello", c.Rota("files", id, "a.txt"))
	require.Contains(t, c.Servers[0].Fails(append([]string{"serve", "--listen", rotatest.FreeAddress(t)}, c.Flags()...)...), "the cluster's files are in s3://bucket")
}

const largeHandOver = `
defaults: {retry: 3}
params: {mib: {type: int}}
steps:
  make:
    group: east
    run: |
      { echo "$ROTA_ATTEMPT"; head -c "${PARAM_MIB}M" /dev/zero; echo end; } > big
      cksum big > sum
    produces: [big, sum]
  use: {group: west, needs: make, run: 'cksum big | tee -a "$WORK/read" | cmp - sum'}
`

func TestAKillInMidTransferLeavesNoPartToBeRead(t *testing.T) {
	t.Parallel()
	bucket := rclonetest.S3(t)
	s := rotatest.NewUser(t).With(bucket.Env()...).Serve("--storage", bucket.URL)
	apply(s.User, "job.yaml", largeHandOver)
	// inMidTransfer acts while a transfer to or from S3 stands still, and then cuts it.
	inMidTransfer := func(start, act func()) {
		reached, done := make(chan struct{}), make(chan struct{})
		once := sync.OnceFunc(func() { close(reached) })
		bucket.After(4<<20, func() bool { once(); <-done; return true })
		start()
		<-reached
		act()
		bucket.After(0, nil)
		close(done)
	}
	var id string
	east := worker(s, "east", "e")
	inMidTransfer(func() { id = s.Rota("trigger", "job", "-p", "mib=90") }, func() {
		east.Kill()
		require.Empty(t, listed(s.User, id))
	})
	abandoned, _ := filepath.Glob(s.Path("disk-e/*/*/big"))
	require.Len(t, abandoned, 1)
	inMidTransfer(func() { worker(s, "east", "e") }, s.Kill)
	s.Start()
	require.Len(t, s.AwaitStep(id, "make", model.Succeeded).Attempts, 2, "the death of the server costs no attempt")
	require.NoFileExists(t, abandoned[0])

	inMidTransfer(func() { worker(s, "west", "w") }, s.Kill)
	s.Start()
	require.Len(t, s.Await(id, model.Succeeded).Step("use").Attempts, 1)
	require.Equal(t, []string{s.Rota("files", id, "sum")}, s.Lines("read"))
}

func peakMiB(t *testing.T, p *rotatest.Process) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	require.NoError(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	return kib >> 10
}

func TestALargeFilePassesInFlatMemory(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	t.Parallel()
	for _, storage := range []string{"folder", "s3"} {
		t.Run(storage, func(t *testing.T) {
			u := rotatest.NewUser(t).With("GOGC=50")
			if storage == "s3" {
				bucket := rclonetest.S3(t)
				u = u.With(append(bucket.Env(), "ROTA_STORAGE="+bucket.URL)...)
			}
			s := u.Serve()
			processes := map[string]*rotatest.Process{"server": s.Process, "sender": worker(s, "east", "e"), "receiver": worker(s, "west", "w")}
			apply(u, "job.yaml", largeHandOver)
			run(u, "job", model.Succeeded, "-p", "mib=1")
			before := map[string]int{}
			for name, p := range processes {
				before[name] = peakMiB(t, p)
			}
			u.Rota("trigger", "job", "-p", fmt.Sprint("mib=", *largeMiB), "--wait")
			for name, p := range processes {
				t.Logf("%s: %d MiB before, %d MiB at its peak", name, before[name], peakMiB(t, p))
				require.Less(t, peakMiB(t, p)-before[name], 200, name)
			}
		})
	}
}
