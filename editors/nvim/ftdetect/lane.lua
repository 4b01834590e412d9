vim.filetype.add({ extension = { lane = 'lane' } })
