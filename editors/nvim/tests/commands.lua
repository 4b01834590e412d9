-- The lowering code actions and the plugin's commands, on a buffer that is not saved.
local t = require('helpers')

t.open(
  'día [1].lane',
  [[
package ledger

func main() Float {
    amounts := range(count: 4096)
    replay total := sum(amounts)
    return total
}]]
)
local source = vim.api.nvim_get_current_buf()
local client = t.wait_for_server()

local function pick(title)
  vim.ui.select = function(offered, _, choose)
    choose(assert(vim.iter(offered):find(function(offer)
      return offer.action.title == title
    end)))
  end
  t.move_to('return')
  vim.lsp.buf.code_action()
end

--- Waits until a file with this name and this text stands beside the source, and gives its file type.
local function shown(name, part)
  local buffer = t.wait_for(('%s with %q'):format(name, part), function()
    return vim.iter(vim.api.nvim_list_wins()):map(vim.api.nvim_win_get_buf):find(function(buffer)
      local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n')
      return vim.fs.basename(vim.api.nvim_buf_get_name(buffer)) == name and text:find(part, 1, true) ~= nil
    end)
  end)
  t.contains(vim.api.nvim_buf_get_name(buffer), '/lanekeeper/generated/')
  t.equal({ #vim.api.nvim_list_wins(), vim.api.nvim_get_current_buf() }, { 2, source })
  t.equal(vim.bo[buffer].modifiable, false)
  return vim.bo[buffer].filetype
end

pick('Lower for CPU')
t.equal(shown('main.cpu.laneplan', 'fold_replay'), 'laneplan')

-- The open listing follows an edit that was never saved.
vim.fn.setline(5, '    replay total := sum(amounts, order: tree)')
pick('Lower for CPU')
t.equal(shown('main.cpu.laneplan', 'fold_tree'), 'laneplan')

pick('Lower to C')
t.equal(shown('main.c', '#include'), 'c')

vim.cmd.LaneRun()
shown('main.run.txt', '8386560')
vim.cmd.LaneVerify()
shown('main.verify.txt', 'schedules')
vim.cmd.LaneGraph()
t.equal(shown('main.dot', 'digraph'), 'dot')

pick('Lower for simulated device')
t.equal(shown('main.device.laneplan', 'fold_tree'), 'laneplan')

vim.cmd.LaneLower()
shown('main.cpu.laneplan', 'fold_tree')
vim.cmd.LaneLower('device')
shown('main.device.laneplan', 'fold_tree')
vim.cmd.LaneLower('c')
shown('main.c', '#include')
vim.cmd.LaneRun('device')
shown('main.device-run.txt', '8386560')

t.equal(vim.fn.getcompletion('LaneLower c', 'cmdline'), { 'c', 'cpu' })
local complaints = t.collect_notices()
vim.cmd.LaneLower('gpu')
t.equal(complaints, { 'Lanekeeper: :LaneLower takes one of c, cpu, device, not `gpu`.' })

-- A run that would take hours shows progress, and can be cancelled.
local steps = {}
vim.api.nvim_create_autocmd('LspProgress', {
  callback = function(event)
    steps[event.data.params.value.kind] = event.data.params.value
  end,
})
vim.fn.setline(4, '    amounts := sin(indices(count: 1000000000000))')
vim.cmd.LaneRun()
t.wait_for('progress', function()
  return steps.begin
end)
t.equal(steps.begin.title, 'Running main')
vim.cmd.LaneCancel()
t.wait_for('the end of the run', function()
  return steps['end']
end)

-- A rejected program says why.
local notice
vim.notify = function(message)
  notice = message
end
vim.fn.setline(4, '    amounts := source(count: 4096)')
pick('Lower for CPU')
t.wait_for('the reason', function()
  return notice
end)
t.contains(notice, '`main` cannot be lowered, because the program is rejected')
client:stop()
