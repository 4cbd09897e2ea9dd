"""Seeded Chinese headlines, put together from model-written word lists."""

import random

WORDS = {
    "体育": "足球 联赛 冠军 球队 教练 进球 决赛 篮球 主场 球员 奥运 金牌",
    "财经": "股市 基金 银行 利率 上涨 投资 债券 央行 财报 汇率 融资 市值",
    "科技": "芯片 手机 软件 算法 卫星 网络 电池 程序 数据 电脑 机器人 系统",
    "美食": "火锅 饺子 面条 烤鸭 餐厅 厨师 辣椒 豆腐 米饭 甜点 清蒸 菜谱",
    "天气": "暴雨 台风 降温 晴朗 寒潮 气象 雷电 多云 霜冻 湿度 预警 大雾",
}
FILLER = "今天 记者 表示 最新 北京 上海 消息 再次 正式 首次 目前 昨晚 各地 持续 关注 发布"
FIRST_LABELS = ("体育", "财经", "科技")


def headline(label, chance):
    words = chance.sample(WORDS[label].split(), 3) + chance.sample(FILLER.split(), 3)
    chance.shuffle(words)
    return "".join(words)


def news(each, labels=FIRST_LABELS, seed=0):
    """(text, label) pairs: `each` of every label, in turn."""
    chance = random.Random(seed)
    return [(headline(label, chance), label) for _ in range(each) for label in labels]


def news_model(each=30, labels=FIRST_LABELS, seed=0):
    import streamclf

    return streamclf.train(*zip(*news(each, labels, seed), strict=True))
