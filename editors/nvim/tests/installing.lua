-- The recipes of `:help lane-install`, each in a Neovim of its own, on a repository with the plugin in a sub-folder.
local t = require('helpers')

local help = vim.api.nvim_get_runtime_file('doc/lane.txt', false)[1]
local repository = vim.fn.getcwd() .. '/lanekeeper'

local function run(command, options)
  local result = vim.system(command, options):wait()
  assert(result.code == 0, vim.inspect({ command, result }))
  return result
end

vim.fn.mkdir(repository .. '/editors', 'p')
run({ 'cp', '-R', vim.fs.dirname(vim.fs.dirname(help)), repository .. '/editors/nvim' })
vim.fn.writefile({ 'package a', 'func main() Float { return missing }' }, 'a.lane')

local function recipe(heading)
  local text = table.concat(vim.fn.readfile(help), '\n')
  return (assert(text:match(vim.pesc(heading) .. '[^\n]*\n(.-)\n<')):gsub('REPOSITORY', repository))
end

local PROBE = [[lua
  vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end, 10)
  local found = { vim.bo.filetype, vim.b.current_syntax, vim.diagnostic.get(0)[1].code, vim.fn.exists(':LaneBlame') }
  vim.cmd.help(':LaneBlame')
  io.stdout:write(table.concat(found, ' '), ' ', vim.fn.expand('%:t'))
]]

local function assert_works(name, init, prepare)
  local home = vim.fn.getcwd() .. '/' .. name
  local env = { HOME = home, XDG_CONFIG_HOME = home .. '/.config', XDG_DATA_HOME = home .. '/.local/share' }
  vim.fn.mkdir(home .. '/.config/nvim', 'p')
  vim.fn.writefile(vim.split(init, '\n'), home .. '/.config/nvim/init.lua')
  if prepare then
    run({ 'sh', '-ec', prepare }, { cwd = repository, env = env })
  end
  local nvim = { vim.v.progpath, '--headless', '-n', 'a.lane', '-c', (PROBE:gsub('\n', ' ')), '-c', 'qall!' }
  local result = run(nvim, { env = env })
  assert(result.stdout == 'lane lane unknown-name 2 lane.txt', name .. ': ' .. vim.inspect(result))
end

assert_works('packages', '', recipe('With |packages|'))

-- Not lazy.nvim itself, but what matters of it: it turns off Neovim's loading of plugins, and calls `config`.
local lazy = 'vim.o.loadplugins = false; vim.cmd("filetype plugin indent on"); (%s).config({ dir = %q })'
assert_works('lazy', lazy:format(recipe('With lazy.nvim'), repository))

if vim.fn.has('nvim-0.12') == 1 then
  local commit = 'git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm plugin'
  -- A headless Neovim has nobody to confirm the installation.
  assert_works('pack', (recipe('With |vim.pack|'):gsub('load =', 'confirm = false, load =')), commit)
end
