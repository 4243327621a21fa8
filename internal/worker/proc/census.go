package proc

import "os"

// census answers who descends from whom, for one sweep. Where the kernel does not list
// a process's children, it reads the whole process table, once.
type census struct {
	byParent map[int][]int
	failed   bool // a list could not be read
}

// possibleOrphans lists the processes that may have been orphaned in a tree.
func (c *census) possibleOrphans() []int {
	if !adoptsOrphans {
		return c.all()
	}
	children, err := c.children(os.Getpid())
	c.failed = c.failed || err != nil
	return children
}

// family returns root, then its descendants.
func (c *census) family(root process) []process {
	family := []process{root}
	seen := map[int]bool{root.PID: true}
	for i := 0; i < len(family); i++ {
		parent := family[i]
		children, _ := c.children(parent.PID) // any that are missed turn up later, as orphans
		for _, pid := range children {
			// The list is from a moment ago, and the ID may have passed on.
			if p, ok := inspect(pid); ok && p.parent == parent.PID && p.Start >= parent.Start && !seen[pid] {
				seen[pid] = true
				family = append(family, p)
			}
		}
	}
	return family
}

func (c *census) children(pid int) ([]int, error) {
	if kernelListsChildren() {
		return listChildren(pid)
	}
	if c.byParent == nil {
		c.byParent = map[int][]int{}
		for _, pid := range c.all() {
			if p, ok := inspect(pid); ok {
				c.byParent[p.parent] = append(c.byParent[p.parent], pid)
			}
		}
	}
	return c.byParent[pid], nil
}

func (c *census) all() []int {
	pids, err := listProcesses()
	c.failed = c.failed || err != nil
	return pids
}
