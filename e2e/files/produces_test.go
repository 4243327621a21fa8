package files

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

const pipeline = `
steps:
  export:
    group: east
    run: scripts/export.sh > orders.csv; mkdir -p out/empty; echo junk | tee junk out/bad.txt > out/good.txt; chmod 750 out/good.txt
    produces: [orders.csv, out]
  pause: {needs: export, wait: {for: 1ms}}
  split:
    group: west
    needs: pause
    for_each: ["a[1]", b]
    run: cp orders.csv part.csv; echo "$ROTA_ITEM" > "$ROTA_ITEM.log"
    produces: [part.csv, "${{ item }}.l*"]
  clean: {group: west, needs: export, run: rm out/bad.txt; echo new > stale.txt, produces: [out, stale.txt]}
  load:
    group: east
    needs: [split, clean]
    uses: copy
    with: {from: {file: "part-*.csv"}, to: {db: "sqlite:dwh.db", table: orders}}
    produces: dwh.db
  check:
    group: west
    needs: load
    dir: scripts
    uses: sql
    with: {db: "sqlite:../dwh.db", query: select sum(amount) from orders, expect: 60}
  look:
    group: west
    needs: check
    run: echo "found $(find . | LC_ALL=C sort | xargs) $(stat -c %a out/good.txt) $(cat stale.txt link)"
`

func writePipeline(t *testing.T, u *rotatest.User) string {
	dir := write(u, "orders.yaml", pipeline, "stale.txt", "old", "scripts/export.sh", "#!/bin/sh\nprintf 'id,amount\\n1,10\\n2,20\\n'\n")
	require.NoError(t, os.Chmod(dir+"/scripts/export.sh", 0o755))
	require.NoError(t, os.Symlink("stale.txt", dir+"/link"))
	return dir
}

const pipelineFinds = "found . ./a[1].log ./b.log ./dwh.db ./link ./orders.csv ./out ./out/empty ./out/good.txt " +
	"./part-00000.csv ./part-00001.csv ./scripts ./scripts/export.sh ./stale.txt 750 new"

func TestFilesPassBetweenWorkersThatShareNoDisk(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	east, _ := worker(s, "east", "e"), worker(s, "west", "w")
	s.Rota("apply", writePipeline(t, s.User))
	id := run(s.User, "orders", model.Succeeded).ID
	require.Contains(t, s.Rota("logs", id, "look"), pipelineFinds)

	require.Equal(t, []string{"out/bad.txt export", "out/good.txt export"}, listed(s.User, id, "out/"))
	require.Equal(t, []string{"b.log split[1]", "part-00001.csv split[1]"}, listed(s.User, id, "--step", "split[1]"))
	require.Equal(t, "id,amount\n1,10\n2,20", s.Rota("files", id, "./orders.csv"))
	s.Rota("files", id, "-o", "all")
	s.Rota("files", id, "a[1].log", "-o", "one.txt")
	require.Equal(t, "junk\na[1]\n", s.Read("all/out/good.txt")+s.Read("one.txt"))
	require.Contains(t, s.Fails("files", id, "junk"), "has no such files")
	require.Contains(t, s.Fails("files", id, "--step", "exprot"), `has no step "exprot"`)
	require.Contains(t, s.Rota("show", id), "rota files "+id)

	east.Stop()
	left, err := os.ReadDir(s.Path("disk-e"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestRotaRunGivesTheSameFiles(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	result := u.Try("run", writePipeline(t, u)+"/orders.yaml")
	require.Zero(t, result.Code, result)
	require.Contains(t, result.Stdout+result.Stderr, pipelineFinds)
	require.NoFileExists(t, u.Path("project/orders.csv"))
}

func TestAStepFailsRatherThanLeaveTheWrongFiles(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Write("private.txt", "not the step's")
	apply(s.User, "shipped.csv", "old", "wrong.yaml", `
params: {up: {default: ../x}, here: {default: x.csv}}
defaults: {retry: 3}
steps:
  missing: {run: "true", produces: report.csv}
  unchanged: {run: "true", produces: shipped.csv}
  link: {run: ln -s "$WORK/private.txt" a, produces: a}
  deep_link: {run: mkdir d; ln -s ../../../../../private.txt d/a, produces: "**"}
  folder_link: {run: ln -s "$WORK" d, produces: d/private.txt}
  loop: {run: mkdir d; ln -s . d/again, produces: d}
  pipe: {run: mkfifo p, produces: p}
  up: {run: "true", produces: "${{ params.up }}"}
  up_dir: {run: "true", dir: "${{ params.up }}"}
  lost: {uses: copy, with: {from: {file: shipped.csv}, to: {file: "${{ params.here }}"}}}
  left: {run: echo 1 > x; echo same > y, produces: [x, y]}
  right: {run: echo 2 > x; echo same > y, produces: [x, y]}
  both: {needs: [left, right], run: cat x}
  items: {for_each: [1, 2], run: mkdir d; echo 1 > d/x, produces: d}
  sum: {needs: items, run: cat d/x}
`)
	ended := run(s.User, "wrong", model.Failed)
	for step, reason := range map[string]string{
		"missing": "the step did not make report.csv", "unchanged": "did not make shipped.csv: it is as the step found it",
		"link": "a is a link that is absolute", "deep_link": "d/a is a link that", "folder_link": "d is a link that",
		"loop": "d/again is a link to a folder that it is in", "pipe": "p is a pipe",
		"up": "../x is outside the step's folder", "up_dir": "../x leads out of the step's folder",
		"lost": "with.to.file: x.csv is written in the step's folder, which is thrown away",
		"both": "left and right both produced x", "sum": "items[0] and items[1] both produced d/x",
	} {
		require.Equal(t, model.Failed, ended.Step(step).State, step)
		require.Contains(t, ended.Step(step).Reason, reason)
		require.Len(t, ended.Step(step).Attempts, 1, "%s: a retry would meet the same, or repeat work", step)
	}
	require.Equal(t, []string{"d/x items[0]", "d/x items[1]", "x left", "x right", "y left", "y right"}, listed(s.User, ended.ID))
	require.Contains(t, s.Fails("files", ended.ID, "x"), "--step")
	require.Equal(t, "2 same", s.Rota("files", ended.ID, "x", "--step", "right")+" "+s.Rota("files", ended.ID, "y"))
}

func TestValidationRefusesWhatWouldBeThrownAway(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	const load = `uses: copy, with: {from: {file: in.csv}, to: `
	for step, fault := range map[string]string{
		load + `{db: "sqlite:dwh.db", table: t}}`:                                    "with.to.db: dwh.db is written in the step's folder",
		load + `{file: "out-${{ run.date }}.csv"}}`:                                  "with.to.file: out-${{ run.date }}.csv is written",
		load + `{file: out.csv}}, dir: sub, produces: out.csv`:                       "sub/out.csv is written",
		load + `{file: ../out.csv}}, produces: "**"`:                                 "leads out of the step's folder",
		load + `{file: /srv/out.csv}, rejects: {file: bad.csv, max: 1}}`:             "with.rejects.file: bad.csv",
		`uses: http, with: {url: "http://127.0.0.1:1/", save: page.html}`:            "with.save: page.html",
		`uses: sql, with: {db: "sqlite:dwh.db", query: "create table t (id int)"}`:   "with.db: dwh.db",
		`run: x, produces: /etc/passwd`:                                              "is outside the step's folder",
		`run: x, produces: "../${{ run.date }}"`:                                     "is outside the step's folder",
		`run: x, produces: "[a*"`:                                                    "not closed",
		`run: x, produces: "${{ secrets.KEY }}"`:                                     "a secret may stand only in env and with",
		`run: x, dir: ../other`:                                                      "leads out of the step's folder",
		`call: other, produces: x`:                                                   "produces does not apply to a step with call",
		load + `{file: out/a.csv}}, produces: out`:                                   "",
		load + `{file: "s3://bucket/a.csv"}}`:                                        "",
		load + `{file: a.csv}}, dir: /srv`:                                           "",
		`uses: sql, with: {db: "sqlite:dwh.db", query: select 1}`:                    "",
		`uses: sql, with: {db: "sqlite::memory:", query: "create table t (id int)"}`: "",
	} {
		result := u.Try("validate", write(u, "a.yaml", "steps: {a: {"+step+"}}"))
		require.Equal(t, fault == "", result.Code == 0, "%s\n%v", step, result)
		require.Contains(t, result.Stdout+result.Stderr, fault)
	}
	u.Rota("validate", u.Write("alone.yaml", "steps: {a: {"+load+"{file: out.csv}}}}"))
	require.Contains(t, u.Fails("validate", u.Write("alone.yaml", "steps: {a: {run: x, produces: x}}")), "produces works only in a project")
}

func TestRepairsSeeTheFilesOfTheirOwnRun(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "version.txt", "one", "job.yaml", `
overlap: allow
params: {name: {}}
steps:
  make:
    retry: 2
    run: |
      test ! -e try-1.txt
      echo "$PARAM_NAME" > "try-$ROTA_ATTEMPT.txt"
      test "$ROTA_ATTEMPT" -gt 1
    produces: "try-*"
  more: {needs: make, run: 'touch more.txt; test -e "$WORK/go"', produces: more.txt}
  use: {needs: more, run: 'echo "saw $(echo *.txt) $(cat try-* version.txt | xargs)"'}
`)
	first, second := s.Rota("trigger", "job", "-p", "name=first"), s.Rota("trigger", "job", "-p", "name=second")
	s.Await(first, model.Failed)
	s.Await(second, model.Failed)
	require.Equal(t, []string{"try-2.txt make"}, listed(s.User, first))
	apply(s.User, "version.txt", "two")
	s.Stop()
	s.Start()

	s.Rota("mark-done", second, "more", "--reason", "by hand")
	s.Await(second, model.Succeeded)
	log := s.Rota("logs", second, "use")
	require.Contains(t, log, "saw try-2.txt version.txt second one")
	require.Contains(t, log, "step more was marked done")

	s.Write("go", "")
	s.Rota("retry", first)
	s.Await(first, model.Succeeded)
	require.Contains(t, s.Rota("logs", first, "use"), "saw more.txt try-2.txt version.txt first one")
	s.Rota("retry", first, "--from", "make", "--latest")
	s.Await(first, model.Succeeded)
	require.Contains(t, s.Rota("logs", first, "use"), "saw more.txt try-3.txt version.txt first two")
}

func TestPathsInOutputsAndCheckpointsOutliveTheirFolder(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "in.csv", "id\n1\n", "job.yaml", `
params: {to: {}}
steps:
  convert: {uses: copy, with: {from: {file: in.csv}, to: {file: out/rows.jsonl}}, produces: out}
  deliver: {needs: convert, uses: move, with: {from: {file: "${{ steps.convert.outputs.file }}"}, to: {folder: "${{ params.to }}"}}}
`)
	require.NoError(t, os.Symlink("later", s.Path("outbox"))) // The move plans, and then cannot write.
	failed := run(s.User, "job", model.Failed, "-p", "to="+s.Path("outbox"))
	require.JSONEq(t, `"out/rows.jsonl"`, string(failed.Step("convert").Outputs["file"]))
	require.NoError(t, os.Mkdir(s.Path("later"), 0o700))
	s.Rota("retry", failed.ID)
	s.Await(failed.ID, model.Succeeded)
	require.JSONEq(t, `{"id": 1}`, s.Read("outbox/rows.jsonl"))
}

func TestACalledRunHasItsOwnFiles(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "inner.yaml", "steps: {a: {run: test ! -e outer; touch inner, produces: inner}}", "outer.yaml", `
steps:
  before: {run: touch outer, produces: outer}
  call: {needs: before, call: inner}
  after: {needs: call, run: test -e outer; test ! -e inner}
  apart: {run: test ! -e outer}
`)
	require.Equal(t, []string{"outer before"}, listed(s.User, run(s.User, "outer", model.Succeeded).ID))
}

func TestNoStepAltersWhatAnotherGets(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	worker(s, "etl", "w")
	files := []string{"lib/a.txt", "aaaa", "lib/b.txt", "bbbb", "job.yaml", `
defaults: {group: etl}
steps:
  make: {run: printf made > made.txt, produces: made.txt}
  spoil:
    needs: make
    run: |
      pwd > "$WORK/folders"
      find .. -type f -size -2 | while read -r file; do
        { cp -p "$file" "$WORK/times" && printf XXXX | dd of="$file" conv=notrunc status=none && touch -r "$WORK/times" "$file"; } || true
      done
      rm lib/b.txt; mkdir lib/b.txt; touch lib/extra; chmod 500 lib
  read:
    needs: spoil
    for_each: [1, 2, 3]
    run: pwd >> "$WORK/folders"; test "$(cat lib/* made.txt)" = aaaabbbbmade; test ! -e lib/extra; echo mine > made.txt; touch lib/mine
`}
	for i := range 60 { // Enough for a folder to be laid out ahead.
		files = append(files, "many/"+strings.Repeat("f", i+1), "text")
	}
	apply(s.User, files...)
	run(s.User, "job", model.Succeeded)
	folders := map[string]bool{}
	for _, folder := range s.Lines("folders") {
		folders[folder] = true
		rotatest.Eventually(t, "the folder is gone", func() bool { _, err := os.Stat(folder); return err != nil })
	}
	require.Len(t, folders, 4)
}
