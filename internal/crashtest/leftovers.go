package crashtest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
)

// FilesHolding returns the files under root that have text in them.
func FilesHolding(root, text string) (paths []string) {
	// A file that goes meanwhile holds nothing.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// ProcessesWith returns the command lines of the processes that have text in their
// environment or arguments. It finds none on a system without /proc.
func ProcessesWith(text string) (commands []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		environ, _ := os.ReadFile(filepath.Join(dir, "environ"))
		command, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		if bytes.Contains(environ, []byte(text)) || bytes.Contains(command, []byte(text)) {
			commands = append(commands, filepath.Base(dir)+" "+string(bytes.ReplaceAll(command[:min(200, len(command))], []byte{0}, []byte(" "))))
		}
	}
	return commands
}
