package localpath

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheck(t *testing.T) {
	for _, path := range []string{"", "a.csv", "/data/a.csv", "./s3://a.csv", "out/09:00/a.csv", "report:2027.csv", "2027-01-31T09:/a.csv", "${{ item }}"} {
		assert.NoError(t, Check(path), path)
	}
	for _, url := range []string{"s3://b/a.csv", "S3:/b/a.csv", " gs://b/a.csv", "file:///a.csv", "zip+s3://b/a.csv", "sftp://u:hunter2@host/a.csv"} {
		if err := Check(url); assert.Error(t, err, url) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
