package location

import (
	"net/url"
	"strings"
)

// Connection is how a step reaches an S3 store or an SFTP server.
type Connection struct {
	Endpoint        string `json:"endpoint"`
	Region          string `json:"region"`
	AccessKeyID     string `json:"access_key_id"`
	SecretAccessKey string `json:"secret_access_key"`
	SessionToken    string `json:"session_token"`
	Anonymous       bool   `json:"anonymous"`
	VirtualHosted   bool   `json:"virtual_hosted"`

	Password   string `json:"password"`
	PrivateKey string `json:"private_key"`
	Passphrase string `json:"passphrase"`
	HostKey    string `json:"host_key"`
}

// Fault is what is wrong with a key of a step's input.
type Fault struct {
	Key, Message string
}

func isTemplate(text string) bool { return strings.Contains(text, "${{") }

// Check finds the faults of a name, which the input has under key, and of the connection beside it.
// It passes over what a ${{ }} leaves open, and quotes no value.
func (c Connection) Check(key, name string) (faults []Fault) {
	refuseIf := func(wrong bool, key, message string) {
		if wrong {
			faults = append(faults, Fault{key, message})
		}
	}
	known, _, open := strings.Cut(name, "${{")
	a, err := parse(known)
	switch {
	case open && (known == "" || err != nil && IsRemote(known) && strings.Count(known, "/") < 3):
		return nil
	case err != nil:
		return []Fault{{key, err.Error()}}
	}
	forS3 := c.Endpoint+c.Region+c.AccessKeyID+c.SecretAccessKey+c.SessionToken != "" || c.Anonymous || c.VirtualHosted
	forSFTP := c.Password+c.PrivateKey+c.Passphrase+c.HostKey != ""
	switch a.scheme {
	case "s3":
		refuseIf(forSFTP, "connection", "has keys for SFTP, but the file is on S3, which takes endpoint, region, access_key_id and secret_access_key")
		refuseIf((c.AccessKeyID == "") != (c.SecretAccessKey == "") || c.SessionToken != "" && c.AccessKeyID == "", "connection", "needs both access_key_id and secret_access_key")
		refuseIf(c.Anonymous && c.AccessKeyID != "", "connection.anonymous", "cannot be given with keys")
		// Or a DAG could have the worker's own session token sent to any host.
		refuseIf(c.Endpoint != "" && c.AccessKeyID+c.SecretAccessKey == "" && !c.Anonymous, "connection",
			"needs access_key_id and secret_access_key, or anonymous: true, with endpoint: the worker's own credentials go only to its own endpoint")
		refuseIf(c.Endpoint != "" && !isTemplate(c.Endpoint) && !isEndpoint(c.Endpoint), "connection.endpoint", "must be a URL such as https://s3.example.com")
	case "sftp":
		refuseIf(forS3, "connection", "has keys for S3, but the file is on SFTP, which takes password or private_key, and host_key")
		refuseIf(c.Password+c.PrivateKey == "", "connection", "needs password or private_key for an sftp:// file")
		refuseIf(c.Passphrase != "" && c.PrivateKey == "", "connection.passphrase", "is only for private_key")
		if _, err := fingerprints(c.HostKey); err != nil && !isTemplate(c.HostKey) {
			refuseIf(true, "connection.host_key", err.Error())
		}
	default: // A delivery whose URL was mistyped would otherwise go to the worker's disk, and succeed.
		refuseIf(forS3 || forSFTP, "connection", "is only for a file that starts with s3:// or sftp://")
	}
	return faults
}

func isEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil && u.RawQuery == ""
}
