package source

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
)

var (
	urlPattern     = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	archivePattern = regexp.MustCompile(`\.(tar|zst|tgz|gz|zip|part\d{3})$`)
)

// locate returns the file that holds the definition of the package at path.
func locate(path string) (string, error) {
	at := position{file: path}
	if isURL(path) {
		at.file = withoutCredentials(path)
		return "", at.errorf("remote packages are not supported; give the package's source folder, or deploy it with Zarf")
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", at.errorf("%w; give a folder that holds a zarf.yaml, or the file itself", withoutPath(err))
	case !info.IsDir() && archivePattern.MatchString(path):
		return "", at.errorf("archives are not supported; give the package's source folder, or deploy it with Zarf")
	case !info.IsDir():
		return path, nil
	}

	for _, name := range []string{"zarf.yaml", "zarf.gen.yaml"} {
		if file := filepath.Join(path, name); mayExist(file) {
			return file, nil
		}
	}
	if mayExist(filepath.Join(path, "Chart.yaml")) {
		return "", at.errorf("this is a Helm chart, not a package; write a zarf.yaml that names it as a chart's localPath")
	}
	return "", at.errorf("this folder has no zarf.yaml; give the folder that has one, or the definition's file if it has another name")
}

// mayExist is false only for a definite "not found", so that reading the file
// reports any other trouble.
func mayExist(file string) bool {
	_, err := os.Lstat(file)
	return !os.IsNotExist(err)
}

func isURL(path string) bool { return urlPattern.MatchString(path) }

func withoutCredentials(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return urlPattern.FindString(address) + "..."
	}
	return u.Scheme + "://" + u.Host + u.Path
}
