package bundle

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// Value is a variable's. One from a file may be a list or a mapping.
type Value struct {
	JSON      json.RawMessage
	Sensitive bool
	// Omitted is as in a package's variable, for an export.
	Omitted bool
	// dir is where it starts, if it is a relative path.
	dir string
}

// Text returns a value that is text.
func Text(text string) Value {
	encoded, _ := json.Marshal(text) // a string always encodes
	return Value{JSON: encoded}
}

// String returns text as it is, null as nothing, and anything else as JSON.
func (v Value) String() string {
	var text string
	if json.Unmarshal(v.JSON, &text) != nil {
		return string(v.JSON)
	}
	return text
}

// path returns the file that the value names.
func (v Value) path() string {
	if filepath.IsAbs(v.String()) {
		return v.String()
	}
	return filepath.Join(v.dir, v.String())
}

// Variables holds values by their names, in upper case.
type Variables map[string]Value

// set keeps a variable sensitive, whoever gives it its value.
func (all Variables) set(name string, value Value) {
	name = strings.ToUpper(name)
	value.Sensitive = value.Sensitive || all[name].Sensitive
	all[name] = value
}

func (all Variables) has(name string) bool {
	_, found := all[strings.ToUpper(name)]
	return found
}

// Given is what the user gives a bundle's packages.
type Given struct {
	Config Config
	// Environment is as [Environment] returns it.
	Environment map[string]string
	// Set holds --set, by NAME or PACKAGE.NAME.
	Set map[string]string
}

// addTo adds what is given to one package, from the weakest to the strongest.
func (g Given) addTo(all Variables, pkg string) {
	for _, fromFile := range []Variables{g.Config.Shared, g.Config.Variables[strings.ToLower(pkg)]} {
		for name, value := range fromFile {
			value.dir = filepath.Dir(g.Config.File)
			all.set(name, value)
		}
	}
	for name, text := range g.Environment {
		all.set(name, Text(text))
	}
	for name, text := range g.Set {
		if !strings.Contains(name, ".") {
			all.set(name, Text(text))
		}
	}
	for name, text := range g.Set {
		if own, ok := strings.CutPrefix(strings.ToUpper(name), strings.ToUpper(pkg)+"."); ok {
			all.set(own, Text(text))
		}
	}
}

// Variables returns those of the package at an index, given what each earlier one has exported.
func (d *Definition) Variables(index int, exported []Variables, given Given) Variables {
	all, p := Variables{}, d.Packages[index]
	for _, exports := range exported[:index] {
		for name, value := range exports {
			all.set(name, value)
		}
	}
	for _, imported := range p.Imports {
		if value, ok := exported[d.exporter(index, imported.Name)][strings.ToUpper(imported.Name)]; ok {
			all.set(imported.Name, value)
		}
	}
	given.addTo(all, p.Name)
	return all
}

// exporter returns the index of the package whose export of a name reaches the one at an index, or -1.
func (d *Definition) exporter(index int, name string) int {
	imports := d.Packages[index].Imports
	chosen := slices.IndexFunc(imports, func(i Import) bool { return strings.EqualFold(i.Name, name) })
	for i, p := range slices.Backward(d.Packages[:index]) {
		if p.exports(name) && (chosen < 0 || imports[chosen].Package == p.Name) {
			return i
		}
	}
	return -1
}

// Exports lists what the packages before an index export.
func (d *Definition) Exports(index int) (names []string) {
	for _, p := range d.Packages[:index] {
		for _, export := range p.Exports {
			names = append(names, strings.ToUpper(export.Name))
		}
	}
	return names
}

// Need is a variable that a package can get only from an earlier one's deploy.
type Need struct {
	Name string
	// From is the index of that package.
	From int
}

// Needs lists what the package at an index takes from exports, given the variables that it declares.
func (d *Definition) Needs(index int, declared []string, given Given) (needs []Need) {
	p, supplied := d.Packages[index], Variables{}
	given.addTo(supplied, p.Name)
	used := slices.Concat(declared, p.overrideVariables())
	for _, imported := range p.Imports {
		used = append(used, strings.ToUpper(imported.Name))
	}
	slices.Sort(used)
	for _, name := range slices.Compact(used) {
		if !supplied.has(name) && d.exporter(index, name) >= 0 {
			needs = append(needs, Need{name, d.exporter(index, name)})
		}
	}
	return needs
}
