package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const printingPackage = `kind: ZarfPackageConfig
metadata: {name: printing}
variables: [{name: PASSWORD, sensitive: true, default: correct-horse-battery}]
components:
- name: print
  required: true
  actions:
    onDeploy:
      before:
      - cmd: yes '11:11:43 INFO migrating table="orders" rows=18234 from https://db.example/shop, which took 1.2s' | head -c 500000000; echo "$ZARF_VAR_PASSWORD"
`

// printMuch runs a command that prints 500 MB, and then a secret. The CPU of the command itself counts.
func (s *workspace) printMuch() error {
	const work, most = "an action that prints 500 MB", 5 * time.Second
	progress(work)
	shown, err := os.Create(filepath.Join(s.dir, "output"))
	if err := errors.Join(err, os.WriteFile(filepath.Join(s.dir, "zarf.yaml"), []byte(printingPackage), 0o600)); err != nil {
		return err
	}
	defer shown.Close()
	cmd := s.decklogCommand("deploy", ".")
	cmd.Stderr = shown
	u, _, err := run(cmd)
	if err != nil {
		return err
	}
	end := make([]byte, 1000)
	info, err := shown.Stat()
	if err == nil {
		_, err = shown.ReadAt(end, info.Size()-int64(len(end)))
	}
	if err == nil && !strings.Contains(string(end), "[redacted]") {
		err = fmt.Errorf("the secret was not masked in %q", end)
	}
	s.table.add(row{work: work, median: u, target: duration(most) + " of CPU", met: u.cpu < most})
	return err
}
