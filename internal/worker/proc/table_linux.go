package proc

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
)

// Positions in /proc/PID/stat, counted from the field after the program's name.
const (
	statState   = 0
	statParent  = 1
	statGroup   = 2
	statSession = 3
	statThreads = 17
	statStart   = 19
)

func inspect(pid int) (process, bool) {
	stat, _ := readProcFile(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // the name may hold anything
	if len(fields) <= statStart {
		return process{}, false
	}
	state := fields[statState]
	p := process{
		busy: state == "R" || state == "D",
		dead: state == "Z" && fields[statThreads] == "1", // other threads can outlive the first
	}
	p.PID = pid
	p.Start, _ = strconv.ParseUint(fields[statStart], 10, 64)
	p.parent, _ = strconv.Atoi(fields[statParent])
	p.group, _ = strconv.Atoi(fields[statGroup])
	p.session, _ = strconv.Atoi(fields[statSession])
	return p, true
}

func readsPipe(pid int) bool {
	info, err := os.Stat(procPath(pid, "fd/0"))
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// kernelListsChildren is true of the kernels of all common distributions.
var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return !errors.Is(err, fs.ErrNotExist)
})

func listChildren(pid int) ([]int, error) {
	// The supervisor forks on its main thread, and the kernel hands orphans to that one too.
	threads := []int{pid}
	var err error
	if pid != os.Getpid() {
		threads, err = numberedEntries(procPath(pid, "task"))
	}
	var children []int
	for _, thread := range threads {
		list, readErr := readProcFile(pid, "task/"+strconv.Itoa(thread)+"/children")
		err = errors.Join(err, readErr)
		children = append(children, numbers(strings.Fields(list))...)
	}
	return children, err
}

func listProcesses() ([]int, error) { return numberedEntries("/proc") }

func numberedEntries(path string) ([]int, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer closeAll(folder)
	names, err := folder.Readdirnames(0)
	return numbers(names), err
}

func numbers(words []string) []int {
	var list []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			list = append(list, n)
		}
	}
	return list
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readProcFile(pid int, name string) (string, error) {
	data, err := os.ReadFile(procPath(pid, name))
	return string(data), err
}
