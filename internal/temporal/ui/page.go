package ui

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"
	uiassets "github.com/temporalio/ui-server/v2/ui"
)

var (
	policyTag    = regexp.MustCompile(`<meta http-equiv="content-security-policy"[^>]*>`)
	inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)
)

// page is the UI's single-page application, moved under prefix.
type page struct {
	assets fs.FS
	html   string
	policy string
}

func loadPage() (page, error) {
	all, err := uiassets.Assets()
	if err != nil {
		return page{}, err
	}
	assets, err := fs.Sub(all, "local")
	if err != nil {
		return page{}, err
	}
	index, err := fs.ReadFile(assets, "index.html")
	if err != nil {
		return page{}, err
	}
	html := strings.NewReplacer(
		`base: ""`, `base: "`+prefix+`"`,
		`"/_app/`, `"`+prefix+`/_app/`,
		`</head>`, `<link rel="icon" href="`+prefix+`/favicon.ico"></head>`,
	).Replace(string(index))
	// The page's own policy holds the hash of the script that was just changed.
	html = policyTag.ReplaceAllString(html, "")
	script := inlineScript.FindStringSubmatch(html)
	if script == nil {
		return page{}, errors.New("its page has no start-up script")
	}
	hash := sha256.Sum256([]byte(script[1]))
	// The browser may reach no other host, whatever the page asks for.
	policy := "default-src 'self'; script-src 'self' 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; " +
		"style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; manifest-src 'self' data:; " +
		"object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'self'"
	return page{assets: assets, html: html, policy: policy}, nil
}

func (p page) mount(e *echo.Echo) {
	files := echo.WrapHandler(http.FileServerFS(p.assets))
	e.GET("/favicon.ico", files)
	e.GET("/_app/*", files)
	e.GET("/_app/immutable/*", func(c echo.Context) error {
		c.Response().Header().Set("Cache-Control", "private, max-age=31536000, immutable")
		return files(c)
	})
	// Every other path is a route of the application.
	e.GET("/*", func(c echo.Context) error {
		c.Response().Header().Set("Content-Security-Policy", p.policy)
		return c.HTML(http.StatusOK, p.html)
	})
}
