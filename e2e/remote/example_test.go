package remote_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/rclonetest"
	"github.com/rota/rota/internal/store/testdb"
)

// delivery is a zip with a workbook for each region, of one order, below a title.
func delivery(t *testing.T, day int, amounts map[string]float64) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for region, amount := range amounts {
		book := excelize.NewFile()
		require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]any{"Orders, " + region}))
		require.NoError(t, book.SetSheetRow("Sheet1", "A3", &[]any{"Day", "Region", "Customer", "Amount"}))
		require.NoError(t, book.SetSheetRow("Sheet1", "A4", &[]any{time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC), region, "007", amount}))
		style, err := book.NewStyle(&excelize.Style{NumFmt: 14})
		require.NoError(t, err)
		require.NoError(t, book.SetCellStyle("Sheet1", "A4", "A4", style))
		member, err := archive.Create(region + ".xlsx")
		require.NoError(t, err)
		require.NoError(t, book.Write(member))
	}
	require.NoError(t, archive.Close())
	return out.String()
}

// copyExample gives the user the example, with some of its project's texts replaced.
func copyExample(t *testing.T, u *rotatest.User, replacements ...string) {
	require.NoError(t, os.CopyFS(u.Path("vendor"), os.DirFS(filepath.Join(rotatest.Root(), "examples", "vendor-orders"))))
	project := u.Read("vendor/rota.yaml")
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(t, project, replacements[i])
	}
	u.Write("vendor/rota.yaml", strings.NewReplacer(replacements...).Replace(project))
}

func TestTheVendorExampleRunsOnItsSample(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	copyExample(t, u, "/tmp/rota-vendor", u.Dir)
	sample := u.Write("out/orders-2027-01-04.zip", u.Read("vendor/orders-2027-01-04.zip"))
	require.Contains(t, u.Rota("run", "vendor/orders.yaml", "--date", "2027-01-04"), "rows = 2")
	require.NoFileExists(t, sample)
}

func TestTheVendorExampleReloadsADayFromSFTPAndArchivesToS3(t *testing.T) {
	t.Parallel()
	vendor, archive, db, u := rclonetest.SFTP(t), rclonetest.S3(t), testdb.Postgres(t), rotatest.NewUser(t)
	copyExample(t, u, "sftp://acme@sftp.example.com", vendor.URL, "SHA256:Vf2nU3k1b7Qm0sYxJ8dLw5eRtA9cZhP4gKoN6iEuXyM", vendor.Connection["host_key"],
		"s3://acme-archive", archive.URL, "stable_for: 1m", "stable_for: 1s")
	u = u.With(append(archive.Env(), model.SecretVariable("VENDOR_PASSWORD")+"="+vendor.Password, model.SecretVariable("DWH")+"="+db)...)
	for _, sent := range []struct{ date, zip string }{
		{"2027-01-04", delivery(t, 4, map[string]float64{"north": 10.5, "south": 20})},
		{"2027-01-05", delivery(t, 5, map[string]float64{"north": 1})},
		{"2027-01-04", delivery(t, 4, map[string]float64{"south": 19.99})},
	} {
		vendor.Put(t, "out/orders-"+sent.date+".zip", sent.zip)
		u.Rota("run", "vendor/orders.yaml", "--env", "prod", "--date", sent.date)
	}
	require.Empty(t, vendor.Files(t))
	require.Len(t, archive.Files(t), 3)
	u.Rota("run", u.Write("check.yaml", `steps: {a: {uses: copy, with: {from: {db: "${{ secrets.DWH }}", query: SELECT * FROM orders ORDER BY day}, to: {file: orders.csv}}}}`))
	require.Equal(t, []string{
		"day,region,customer,amount,delivery", "2027-01-04,south,007,19.99,orders-2027-01-04.zip", "2027-01-05,north,007,1.00,orders-2027-01-05.zip",
	}, u.Lines("orders.csv"))
}

func TestAProjectsStepsPassOnPathsInTheirFolders(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("p/rota.yaml", "kind: project\nname: p")
	u.Write("p/in.csv", "n\n1\n")
	u.Rota("run", u.Write("p/dag.yaml", `
steps:
  make: {uses: copy, with: {from: {file: in.csv}, to: {file: made.csv}}, produces: [made.csv]}
  again: {needs: make, uses: copy, with: {from: {file: "${{ steps.make.outputs.file }}"}, to: {file: again.csv}}, produces: [again.csv]}
  deliver: {needs: again, uses: move, with: {from: {files: "${{ steps.again.outputs.files }}"}, to: {folder: `+u.Path("out")+`}}}`))
	require.Equal(t, "n\n1\n", u.Read("out/made.csv"))

	require.Contains(t, u.Fails("run", u.Write("p/dag.yaml", `
steps: {take: {uses: move, with: {from: {file: `+u.Path("out/made.csv")+`}, to: {folder: got}}, produces: [got]}}`)), "which is thrown away")
	require.FileExists(t, u.Path("out/made.csv"))
	require.Contains(t, u.Fails("validate", u.Write("p/dag.yaml", "steps: {a: {wait: {file: in.csv}}}")), "a wait in a project has no folder")
}
